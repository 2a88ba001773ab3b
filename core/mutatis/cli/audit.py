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
    from mutatis.evolution.settings import KEY_OF_KIND
    from mutatis.extension import discovery
    from mutatis.settings import build
    from mutatis.testing import checks

    with feedback():
        kind = discovery.first_claim(name, "operator", "encoding", "decoder", *KEY_OF_KIND)
        component: Any = discovery.find(kind, name)
        if settings:
            component = build(component, name, options.nested_settings(settings))
        results = []
        for check in checks(component, seed=seed, examples=examples):
            failure = check.run()
            results.append(_entry(str(check), failure))
            if not as_json:
                print(
                    f"FAIL  {failure}" if failure else f"ok    {check}: {check.claim}", flush=True
                )
    failed = sum(not result["passed"] for result in results)
    summary = f"{name} {f'fails {failed} of' if failed else 'passes all'} {len(results)} checks."
    print(json.dumps(results) if as_json else summary)
    if failed:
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
