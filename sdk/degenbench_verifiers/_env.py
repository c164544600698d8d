"""The single-agent environment, with a runtime that needs no account."""

from typing import Any

import verifiers.v1 as vf


class DegenbenchEnvConfig(vf.EnvConfig):
    """Nothing runs in the runtime, so the default of a hosted one would be paid for in vain."""

    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class DegenbenchEnv(vf.Env[DegenbenchEnvConfig]):
    """One agent makes one attempt."""

    async def run(self, task: vf.Task[Any], agents: vf.Agents) -> None:
        """Play one episode."""
        await agents.agent.run(task)
