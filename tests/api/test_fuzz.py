"""Schemathesis against every documented route. FUZZ_EXAMPLES sets how many requests each gets."""

import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.api.permissions import World

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 6))


def aim(case, world):
    """Name real things, so that the rest of the request gets past the look-ups."""
    table = {"object_id": world.table_id, "table_name": world.table, "full_name": world.table, "object_type": "table"}
    names = table | {"securable_type": "table", "catalog_name": world.catalog, "schema_name": "sales", "name": "fuzz"}
    names |= {"update_mask": "*", "timestamp_column": "ts", "timestamp_col": "ts"}
    if "/schemas/" in case.path:
        names["full_name"] = world.schema
    elif "/quality-monitors" in case.path:
        names |= {"object_id": world.schema_id, "object_type": "schema"}

    def rename(part):
        for key, value in part.items() if isinstance(part, dict) else ():
            part[key] = names.get(key, value)
            rename(value)

    for part in (case.path_parameters, case.query, case.body):
        rename(part)


@pytest.mark.timeout(100 * EXAMPLES)
def test_no_request_gets_a_server_error(server, tmp_path):
    # As a manager, who can name no location and no URL: so nothing that is generated makes the server reach out.
    world, statuses = World(server, tmp_path), set()
    headers = {"Authorization": f"Bearer {world.tokens['manager']}"}
    schema = schemathesis.openapi.from_dict(server.request("GET", "/openapi.json").json())
    faults = {}

    for found in schema.get_all_operations():
        operation = found.ok()
        has_input = operation.body or operation.query or operation.path_parameters
        modes = GenerationMode if has_input else [GenerationMode.POSITIVE]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]), st.booleans())
        def send(case, is_aimed):
            if is_aimed and case.method != "DELETE":
                aim(case, world)
            reply = case.call(base_url=server.url, headers=headers, timeout=120, allow_redirects=False)
            statuses.add(reply.status_code)
            if reply.status_code >= 500:
                faults[case.operation.label] = case.as_curl_command()

        send()
    assert not faults
    assert {200, 400, 403, 404} <= statuses
