"""The `survey` tool: from a symptom to its likeliest cause, on one host or a fleet, in one step of fixed reads."""

import time
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from tools.arguments import Hosts, ToolArguments, Why
from tools.diagnosis.logs.times import TimeText, parse_time
from tools.fanout import fan_out
from tools.shell.channel import unless_stopped
from tools.shell.command import NotRun
from tools.step import HostResult, Outcome, Plan, StepHandle
from tools.tool import Tool
from tools.views import as_text

if TYPE_CHECKING:
    from tools.diagnosis.host import Host
    from tools.diagnosis.sender import Sender

MODEL_BYTES = 4000
_DETAILS = (
    "Looks at resources and limits, services and containers, logs, config, the network and recent changes, "
    "and follows each error to what it names. It changes nothing.",
    "From each host it may contact that host's own services, this session's hosts, `internal`, "
    "and the resolvers and back ends that the host's config names. On a Kubernetes node, kubectl asks the cluster in "
    "the account's own config.",
)


class SurveyArguments(ToolArguments):
    hosts: Hosts
    why: Why
    focus: Annotated[str, Field(max_length=4000, description="The symptom, in the user's words")] = ""
    since: TimeText = ""
    sudo: bool = False


class Survey(Tool[SurveyArguments]):
    name = "survey"
    description = "Check resources, services, logs, network and changes at once; ranks likely causes. Start here."
    arguments = SurveyArguments

    def plan(self, arguments: SurveyArguments) -> Plan[SurveyArguments]:
        from tools.diagnosis.probes import listed

        hosts = self.context.scope.resolve(arguments.hosts)
        return Plan(arguments, hosts, arguments.why, probes=listed(), sudo=arguments.sudo, details=_DETAILS)

    async def execute(self, plan: Plan[SurveyArguments], step: StepHandle) -> Outcome:
        from tools.diagnosis import report, survey
        from tools.diagnosis.host import Host
        from tools.diagnosis.sender import Sender

        sender, mask = Sender(self.context, plan), cache(self.context.masker.mask)
        window = max(time.time() - parse_time(plan.arguments.since or "24h", time.time()), 60)
        among_peers, symptom = len(plan.hosts) > 1, plan.arguments.focus
        container = self.context.scope.inventory.container
        hosts = {name: Host(name, mask, window, among_peers, symptom, bool(container(name))) for name in plan.hosts}

        async def examine(name: str) -> HostResult:
            survey.begin(hosts[name])
            try:
                await unless_stopped(_carry_through(hosts[name], sender), step.stop)
            except NotRun as error:
                hosts[name].finish()
                return HostResult(name, "cancelled" if step.stop.is_set() else error.status, note=error.note)
            return HostResult(name, "ok")

        results = await fan_out(plan.hosts, examine, step, self.context.concurrency)
        surveyed = [hosts[result.host] for result in results if result.status == "ok"]
        failed = {result.host: result.note or result.status for result in results if result.status != "ok"}
        survey.compare(surveyed)
        view = report.findings_of(surveyed, failed, plan.arguments.focus, mask)
        text = report.brief(view, min(MODEL_BYTES - 200, step.budget * 2 // 3), f'read_output(step="{step.id}")')
        return Outcome(results, text, views=(view,), full_text=as_text(view))


async def _carry_through(host: "Host", sender: "Sender") -> None:
    while probes := host.next_round():
        host.take(await sender.send(host, probes))
