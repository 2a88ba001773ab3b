"""`mutatis audit`."""

import json
from typing import Annotated, Any

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback


def audit(
    name: Annotated[
        str, typer.Argument(help="An operator, encoding, decoder or strategy; or module:object.")
    ],
    settings: options.Settings = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed tries other genomes.")] = 0,
    examples: Annotated[int, typer.Option(min=1, help="Genomes to try on each encoding.")] = 20,
    as_json: options.Json = False,
) -> None:
    """Check a component against every promise, and exit with 1 if it breaks one."""
    from mutatis.settings import build
    from mutatis.testing.auditing import checks, find_audited

    with feedback():
        component: Any = find_audited(name)
        if settings:
            component = build(component, name, options.nested_settings(settings))
        results = []
        for check in checks(component, seed=seed, examples=examples):
            failure = check.run()
            entry, line = _entry(str(check), failure), f"ok    {check}: {check.claim}"
            if failure:
                line = f"FAIL  {failure}"
            elif check.was_blocked:
                entry |= {"passed": False, "skipped": True}
                line = f"skip  {check}: another fault kept it from running."
            results.append(entry)
            if not as_json:
                print(line, flush=True)
    skipped = sum("skipped" in result for result in results)
    failed = sum(not result["passed"] for result in results) - skipped
    verdict = f"fails {failed} of" if failed or skipped else "passes all"
    summary = f"{name} {verdict} {len(results)} checks."
    if skipped:
        summary += f" {skipped} could not run."
    print(json.dumps(results) if as_json else summary)
    if failed or skipped:
        raise typer.Exit(1)


def _entry(check: str, failure: Any) -> dict[str, Any]:
    if failure is None:
        return {"check": check, "passed": True}
    genome = None if failure.genome is None else mt.to_payload(failure.genome)
    return {
        "check": check,
        "passed": False,
        "message": failure.message,
        "seed": failure.seed,
        "genome": genome,
    }
