"""Run in Prophet's environment: print the low end of its 99% interval for each day asked, from the days before."""

import json
import sys

import numpy as np
import pandas as pd
from prophet import Prophet

MEMORY_DAYS = 1110  # as Limno's

if __name__ == "__main__":
    question = json.load(sys.stdin)
    frame = pd.DataFrame({"ds": pd.to_datetime(question["dates"]), "y": question["counts"]})
    np.random.seed(0)
    lows = [
        Prophet(interval_width=0.99).fit(frame[:day][-MEMORY_DAYS:]).predict(frame[day : day + 1]).yhat_lower.item()
        for day in question["days"]
    ]
    print(json.dumps(lows))
