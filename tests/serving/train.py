"""Run in MLflow's own environment: fit a classifier to a JSON file of rows and labels, and save it as a model."""

import json
import sys
from pathlib import Path

import mlflow.sklearn
import pandas as pd
from mlflow.models import infer_signature
from sklearn.linear_model import LogisticRegression

if __name__ == "__main__":
    given = json.loads(Path(sys.argv[1]).read_text())
    inputs = pd.DataFrame(given["inputs"])
    model = LogisticRegression().fit(inputs, given["labels"])
    signature = infer_signature(inputs, model.predict(inputs))
    mlflow.sklearn.save_model(
        model, sys.argv[2], signature=signature, pip_requirements=[], serialization_format="cloudpickle"
    )
