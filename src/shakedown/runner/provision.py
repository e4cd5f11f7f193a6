"""`shakedown stack`: install and build, once, what the selected checks need."""

import logging
from dataclasses import dataclass
from pathlib import Path

from shakedown.harness.plan import Needs
from shakedown.harness.stack import read_manifest, write_manifest
from shakedown.runner.request import Request
from shakedown.runner.survey import survey
from shakedown.spack import Environment

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Provided:
    """Its fields are JSON keys: never rename one."""

    name: str
    #: `installed`, `built`, `concretized`, `kept`, or `absent` from the site's own environment.
    state: str
    prefix: str | None = None
    hash: str | None = None


def provision(request: Request, concretize_only: bool) -> list[Provided]:
    needs = [job.plan.needs for job in survey(request)]
    provided = []
    for stack in dict.fromkeys(each.stack for each in needs if each.specs):
        provided += _install([each for each in needs if each.stack == stack], concretize_only)
    if concretize_only or not any(each.build for each in needs):
        return provided
    # Surveyed again, because a build's set-up now includes what Spack has installed.
    needs = [job.plan.needs for job in survey(request)] if provided else needs
    builds = {each.build.folder: (each.build, each.setup) for each in needs if each.build}
    for folder, (build, setup) in builds.items():
        provided.append(Provided(build.name, "kept" if build.done else "built", str(folder)))
        build.run(setup)
    return provided


def _install(needs: list[Needs], concretize_only: bool) -> list[Provided]:
    stack = Path(needs[0].stack)
    manifest = read_manifest(stack)
    specs = list(dict.fromkeys(spec for each in needs for spec in each.specs))
    kept = [spec for spec in specs if spec in manifest and Path(manifest[spec].prefix).exists()]
    provided = [Provided(spec, "kept", manifest[spec].prefix) for spec in kept]
    if not (lacking := [spec for spec in specs if spec not in kept]):
        return provided

    stack.mkdir(parents=True, exist_ok=True)
    environment = Environment(needs[0].spack_env or "generic", stack, needs[0].spack_repos)
    roots = environment.concretize(lacking)
    for spec in lacking:
        if spec not in roots:
            log.warning("%s has no %s; `spack add` it there to use it", environment.folder, spec)
            provided.append(Provided(spec, "absent"))
        elif concretize_only:
            provided.append(Provided(spec, "concretized", hash=roots[spec]))
        else:
            manifest[spec] = environment.install(roots[spec])
            write_manifest(stack, manifest)
            provided.append(Provided(spec, "installed", manifest[spec].prefix, roots[spec]))
    return provided
