"""Commands in the world, which may be in another container."""

from degenbench import DegenbenchError
from degenbench.kit import Job


class Shell:
    """Runs scripts in the service's folder. Values go in as arguments, never as text."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def attempt(self, script: str, *arguments: str) -> tuple[bool, str]:
        """Whether a script succeeded, and its output or else its complaint."""
        ended = self._job.exec(["sh", "-ec", f'cd "$SERVICE"; {script}', "sh", *arguments])
        printed = ended.stderr if ended.returncode else ended.stdout
        return ended.returncode == 0, printed.decode(errors="replace")

    def run(self, script: str, *arguments: str) -> str:
        """The output of a script that must succeed."""
        succeeded, printed = self.attempt(script, *arguments)
        if not succeeded:
            raise DegenbenchError(f"{script.strip()} failed: {printed[-500:]}")
        return printed

    def write(self, path: str, text: str) -> None:
        """Replace a file."""
        self.run('printf %s "$2" >"$1"', path, text)

    def sql(self, *statements: str) -> str:
        """The result, as the database's administrator gets it."""
        commands = (f"--command={each}" for each in statements)
        return self.run('psql -XAtq --set=ON_ERROR_STOP=1 "$@"', *commands).strip()
