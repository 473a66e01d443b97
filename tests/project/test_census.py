"""The census of the client's published types, on a small sample in their form."""

import re
from pathlib import Path

import claudefs
from tools import census

TOOL_TYPES = """
export type ToolInputSchemas = | BashInput | KiteInput | ToolOutputSchemas;
export type ToolOutputSchemas = | BashOutput | KiteOutput;
export interface BashOutput {
  /** A comment: { with: braces } */
  stdout: string;
  gitOperation?: { commit?: { sha: string } };
  colour?: "red" | "green";
}
export type KiteOutput = | { height: number; [k: string]: unknown } | { tangled: true }[];
"""
MESSAGE_TYPES = """
export declare type SDKMessage = SDKGust | SDKResultMessage;
export declare type SDKGust = { type: 'system'; subtype: 'gust'; detail: { subtype: 'inner' } };
export declare type SDKResultMessage = SDKResultSuccess;
export declare type SDKResultSuccess = { type: 'result'; result: string; wind: number };
export declare type SDKMessageOrigin = { kind: 'human' } | { kind: 'peer'; subkind?: 'bird' };
"""


def test_only_what_has_no_verdict_is_listed():
    assert census.unjudged(census.names_in(TOOL_TYPES, MESSAGE_TYPES)) == [
        "tools\tKite",
        "subtypes\tgust",
        "origins\tbird",
        "run-fields\twind",
        "result-fields\tBash.colour",
        "result-fields\tKite.height",
        "result-fields\tKite.tangled",
    ]


def test_each_name_has_one_verdict_and_what_is_read_is_named_in_the_source():
    files = Path(claudefs.__file__).parent.rglob("*.py")
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    for section, judged in census.verdicts().items():
        assert set(judged) <= {"read", "general", "unused"}
        assert sum(map(len, judged.values())) == len(set().union(*judged.values())), section
        for name in judged["read"]:
            word = re.sub(r"^\w+\.|^File", "", name)
            declared = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", word)
            assert f'"{word}"' in source or f"    {declared}: " in source, name
