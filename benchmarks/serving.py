"""The gateway against a model that does nothing: the time that it adds, the rate that it holds, and what it keeps."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urljoin

import aiohttp
import pyarrow as pa
import uvloop
from aiohttp import web
from deltalake import DeltaTable

from benchmarks.harness import LIMNO, run
from limno.workspace.session import Workspace

RATE, SECONDS = 1000, 15  # long enough for a batch to be written while requests come
BODY = json.dumps({"dataframe_records": [{f"x{n}": n / 7 for n in range(12)} | {"region": "eu"}]}).encode()


def main(peers: bool) -> None:
    with tempfile.TemporaryDirectory() as folder, started(sys.executable, "-m", "benchmarks.serving") as (_, model):
        home = Path(folder, "limno")
        lake = Workspace(home).as_admin()
        table = lake.tables.get(lake.endpoints.create("bench", {"v1": model}, monitor=False).payload_table)
        headers = {"Authorization": f"Bearer {lake.tokens.create().secret}", "Content-Type": "application/json"}
        with started(LIMNO, "serve", "--port", "0", LIMNO_HOME=str(home)) as (server, address):
            time.sleep(3)  # for its workers to finish loading
            endpoint = f"{address}/serving-endpoints/bench/invocations"
            answered = uvloop.run(measure(f"{model}/invocations", endpoint, headers, server))
        seconds = run([LIMNO, "unpack", table.full_name], LIMNO_HOME=str(home)).seconds
        logged = pa.table(DeltaTable(table.location).scan())["databricks_request_id"].to_pylist()
        unpacked = lake.unpackings.get(table.id).predictions
    lost, repeated = len(set(answered) - set(logged)), len(logged) - len(set(logged))
    print(f"after kill -9 under load: {len(answered):,} answered, {lost} of them lost, {repeated} logged twice")
    print(f"`limno unpack` then made {unpacked:,} rows of {len(logged):,} requests in {seconds:.1f} s")
    if lost or repeated:
        sys.exit("The payload table does not hold each answered request exactly once.")


async def measure(direct, endpoint, headers, server):
    answered = []
    async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=512)) as client:

        async def ask(url, due=None):
            start = due or time.perf_counter()
            async with client.post(url, data=BODY, raise_for_status=True) as reply:
                await reply.read()
            if url == endpoint:
                answered.append(reply.headers["x-request-id"])
            return (time.perf_counter() - start) * 1000

        async def steadily(url, seconds):
            """Requests leave on schedule, and are timed from then, so a stall cannot hide."""
            start, tasks = time.perf_counter(), []
            for number in range(RATE * seconds):
                if (early := (due := start + number / RATE) - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                tasks.append(asyncio.create_task(ask(url, min(due, time.perf_counter()))))
            return await asyncio.gather(*tasks), RATE * seconds / (time.perf_counter() - start)

        async def cpu_seconds():
            async with client.get(urljoin(endpoint, "/metrics")) as reply:
                found = re.search(r"^process_cpu_seconds_total (.+)", await reply.text(), re.MULTILINE)
            return float(found[1] if found else "nan")  # only Linux reports it

        async def flat_out(until):
            with suppress(aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
                while time.perf_counter() < until:
                    await ask(endpoint)

        bare, through = map(median, zip(*[(await ask(direct), await ask(endpoint)) for _ in range(1000)], strict=True))
        print(f"one at a time: median {through:.2f} ms against {bare:.2f} direct, so {through - bare:.2f} ms added")
        (bare, _), cpu_before = await steadily(direct, 3), await cpu_seconds()
        times, rate = await steadily(endpoint, SECONDS)
        cpu_ms = 1000 * (await cpu_seconds() - cpu_before) / len(times)
        print(
            f"{rate:,.0f} a second for {SECONDS} s: median {median(times):.2f} ms against {median(bare):.2f} direct, so"
            f" {median(times) - median(bare):.2f} ms added; p99 {quantiles(times, n=100)[-1]:.1f} ms;"
            f" {cpu_ms:.2f} ms of the server's CPU each"
        )
        before, start = len(answered), time.perf_counter()
        asyncio.get_running_loop().call_later(3, server.kill)
        await asyncio.gather(*(flat_out(start + 4) for _ in range(32)))
        print(f"flat out on 32 connections: {(len(answered) - before) / (time.perf_counter() - start):,.0f} a second")
    return answered


@contextmanager
def started(*command, **environment):
    """Give a server's process, and the address that it prints first."""
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.kill()


async def serve_model():
    async def predict(request):
        await request.read()
        return web.Response(body=b'{"predictions": [1]}', content_type="application/json")

    runner = web.ServerRunner(web.Server(predict, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", file=sys.stderr, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve_model())
