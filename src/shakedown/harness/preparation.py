"""From a check, the order and the site to a plan and a job, ready for ReFrame to submit."""

import secrets
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reframe.core.backends import getlauncher

from shakedown import parsers
from shakedown.errors import InputError
from shakedown.harness import partition, scheduler, script, sizing, software
from shakedown.harness.launcher import launcher_line
from shakedown.harness.layout import CannotRun, Layout
from shakedown.harness.order import Wanted, read_order
from shakedown.harness.plan import FINGERPRINTS_FOLDER, RECORD_FILE, TRIALS_FOLDER, Needs, Plan
from shakedown.harness.site import Software, local_path, misspelt
from shakedown.harness.stack import stack_folder
from shakedown.nodelists import fold

if TYPE_CHECKING:
    from shakedown.harness.benchmark import Benchmark

_FINGERPRINT_SECONDS = _START_SECONDS = 120


class Preparation:
    def __init__(self, check: "Benchmark") -> None:
        self._check, self._where = check, check.current_partition
        self._order = read_order(check.order)
        self._name = check.software or check.code
        self._stage = Path(check.stagedir)
        check.site = partition.site_of(self._where, check.current_environ)
        check.node = partition.node_of(self._where, check.site)
        self._entry = check.site.software.get(self._name, Software())
        inputs = self._entry.inputs or (check.site.inputs and f"{check.site.inputs}/{check.code}")
        check.input_folder = local_path(inputs) if inputs else None
        known = {*parsers.codes(), *(kind.software or kind.code for kind in check.loaded_checks())}
        for name, right in misspelt(check.site.software, known):
            raise InputError(f"{self._where.fullname}: software has {name!r}; write {right!r}")

    def prepare(self) -> Plan:
        """Skips the check if it cannot run; a dry run goes on even without its program."""
        check, order = self._check, self._order
        self._wanted: Wanted | None = None
        if order.wanted is not None:
            self._wanted = order.wanted_of(check.name)[check.slot]
            check.skip_if(self._wanted.partition != self._where.name, "for another partition")
            check.scale, check.trials = str(self._wanted.nodes), self._wanted.trials
        else:
            check.skip_if(not self._in_its_environ(), "it runs in another environment")
        if check.trials < 1:
            raise InputError(f"trials is {check.trials}; a check needs at least one trial")

        self._plan = self._outline()
        try:
            self._fill_in()
        except CannotRun as obstacle:
            self._plan = replace(self._plan, obstacle=str(obstacle), nodes=0)
        self._plan.save(self._stage)
        obstacle_counts = self._plan.obstacle and not check.is_dry_run()
        check.skip_if(not self._plan.nodes or obstacle_counts, self._plan.obstacle)
        return self._plan

    def shortage(self) -> str:
        """Why the queued job can no longer get its nodes; empty if it still can."""
        with suppress(CannotRun, InputError):
            nodes = self._pool(self._plan.nodelist)
            if nodes.usable is not None and nodes.usable < self._plan.nodes:
                return partition.shortfall(self._where.fullname, nodes)
        return ""

    def _in_its_environ(self) -> bool:
        """The same program is not measured again under each of the partition's compilers."""
        check = self._check
        return (
            check.every_environ
            or self._order.every_environ
            or check.current_environ.name == self._where.environs[0].name
            or self._name in partition.own_software(check.current_environ)
        )

    def _outline(self) -> Plan:
        check = self._check
        return Plan(
            id=secrets.token_hex(6),
            run=self._order.run,
            check=check.name,
            code=check.code,
            suites=list(check.suites),
            system=check.current_system.name,
            partition=self._where.name,
            environ=check.current_environ.name,
            scale=check.scale,
            local=check.is_local(),
            variants=self._order.variants,
            trials=check.trials,
            first_trial=self._wanted.first_trial if self._wanted else 1,
            figures=list(check.figures),
            patterns=check.patterns,
            test=check.name,
        )

    def _fill_in(self) -> None:
        check, order = self._check, self._order
        file_systems = check.scratch_systems()
        if check.feature and check.feature not in self._where.features:
            raise CannotRun(f"{self._where.fullname} lacks the feature {check.feature!r}")
        settings = sizing.choose_settings(check, order.setting, self._entry, self._wanted)
        program = self._provide_program()

        check.job.options += scheduler.admission_options(self._where, order.admission)
        nodelist = (self._wanted and self._wanted.nodelist) or order.admission.nodelist
        nodes = self._pool(nodelist)
        layout, remark = sizing.choose_layout(check, nodes, repeat=self._wanted is not None)
        test = sizing.test_name(check, settings, layout)
        if self._wanted and test != self._wanted.test:
            raise CannotRun(f"it was {self._wanted.test} and would now be {test}")

        hosts = nodes.names[: layout.nodes] if nodelist else ()
        inputs, absent = self._stage_inputs(layout)
        self._plan = replace(
            self._plan,
            test=test,
            obstacle=program.missing or absent,
            nodes=layout.nodes,
            ranks=layout.ranks,
            threads=layout.threads,
            nodelist=",".join(hosts),
            usable_nodes=nodes.usable or 0,
            usable_nodelist=fold(nodes.names),
            unusable_nodelist=fold(nodes.unusable),
            trial_seconds=check.longest_trial(layout),
            answers=check.answers(layout),
            facts=program.facts | self._input_facts(),
            lock=program.lock,
            remark=remark,
        )
        self._request_resources(layout, hosts)
        check.job.options += [
            f"#DW jobdw type=scratch access_mode=striped capacity={each.datawarp}"
            for each in file_systems
            if each.datawarp
        ]
        template = self._entry.launcher or check.site.launcher
        launcher = launcher_line(check.job, layout, template) if check.launched else ""
        work = script.Work(
            check.found,
            check.commands(layout),
            inputs,
            check.results,
            check.before_trial(layout),
            file_systems,
        )
        script.stage_shell_files(self._stage)
        check.prerun_cmds += program.exports + script.job_commands(self._plan, launcher, work)
        # ReFrame ends the script with one launch of its own, which has nothing left to do.
        check.job.launcher = getlauncher("local")()
        check.executable = "true"
        check.keep_files += [TRIALS_FOLDER, FINGERPRINTS_FOLDER, RECORD_FILE]

    def _provide_program(self) -> software.Program:
        check, site = self._check, self._check.site
        check.modules += self._entry.module
        program = software.provide(check, site.software.get(self._name))
        check.found = program.path
        if not program.missing:
            try:
                check.verify_program()
            except CannotRun as obstacle:
                program.missing = str(obstacle)
        needs = Needs(
            str(stack_folder(site, self._where.fullname)),
            site.spack_env,
            [str(local_path(repo)) for repo in site.spack_repos],
            program.specs,
            program.build,
            software.setup_commands(check, program) if program.build else [],
        )
        self._plan = replace(self._plan, needs=needs)
        return program

    def _pool(self, nodelist: str) -> partition.Pool:
        check = self._check
        nominal = check.is_dry_run() and not self._order.counts_usable_nodes
        return partition.pool(self._where, check.site, check.job, nodelist, nominal)

    def _stage_inputs(self, layout: Layout) -> tuple[list[str], str]:
        """The names that each trial's folder gets, and what the site has yet to supply."""
        check = self._check
        folder, absent = check.input_folder, ""
        for name in check.site_inputs:
            if not folder:
                absent = f"it needs {name}; set 'inputs' in the site's configuration"
            elif not (folder / name).exists():
                absent = f"its input {folder / name} is not there"
            else:
                (self._stage / name).symlink_to(folder / name)
        generated = check.inputs(layout)
        for name, text in generated.items():
            (self._stage / name).parent.mkdir(parents=True, exist_ok=True)
            (self._stage / name).write_text(text)
        names = {Path(name).parts[0] for name in (*generated, *check.site_inputs)}
        return sorted(names | {file.name for file in self._own_inputs()}), absent

    def _own_inputs(self) -> list[Path]:
        check = self._check
        return sorted(Path(check.prefix, check.sourcesdir).iterdir()) if check.sourcesdir else []

    def _input_facts(self) -> dict[str, str]:
        """A checksum of the start of each input that the site supplies."""
        checksum = 0
        files = [self._stage / name for name in self._check.site_inputs]
        for file in filter(Path.is_file, files):
            with file.open("rb") as content:
                checksum = zlib.crc32(content.read(2**24), checksum)
        return {f"{self._check.code}.input_checksum": f"{checksum:08x}"} if checksum else {}

    def _request_resources(self, layout: Layout, hosts: tuple[str, ...]) -> None:
        check, site = self._check, self._check.site
        # The job gets them too, now, because the launcher line is needed before ReFrame's run.
        check.num_tasks = check.job.num_tasks = layout.ranks
        check.num_tasks_per_node = check.job.num_tasks_per_node = layout.ranks_per_node
        check.num_cpus_per_task = check.job.num_cpus_per_task = layout.threads
        check.env_vars["OMP_NUM_THREADS"] = layout.threads
        if not check.is_local():
            check.job.options += scheduler.size_options(self._where, layout, hosts)
            check.max_pending_time = check.max_pending_time or 60 * site.max_wait_minutes
            if scheduler.is_slurm(self._where):
                check.use_multithreading = False
            elif hosts:
                check.num_tasks = None
        if check.feature == "gpu":
            check.num_gpus_per_node = check.node.gpus
        # Room for the fingerprint, the warm-up and every trial to run to their own limit.
        each_variant = _FINGERPRINT_SECONDS + (check.trials + 1) * self._plan.trial_seconds
        seconds = _START_SECONDS + len(self._order.variants) * each_variant
        check.time_limit = check.time_limit or min(seconds, 60 * site.max_job_minutes or seconds)
        self._plan = replace(self._plan, job_seconds=int(check.time_limit or 0))
