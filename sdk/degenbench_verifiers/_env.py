"""The single-agent environment, with a runtime that needs no account."""

import verifiers.v1 as vf


class DegenbenchEnvConfig(vf.SingleAgentEnvConfig):
    """Nothing runs in the runtime, so the default of a hosted one would be paid for in vain."""

    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


# The first base is what `vf-replay` demands, and the second names the configuration.
class DegenbenchEnv(vf.SingleAgentEnv, vf.Env[DegenbenchEnvConfig]):
    """One agent makes one attempt."""
