"""Episodes of a chain, and their verdicts."""

import json
import shutil

import pytest

import degenbench
from degenbench import Episode, Sandbox, UsageError
from support.toys import ADD


def play(task, out, *scripts, **options):
    with Episode(task, out=out, **options) as episode:
        for _, script in zip(episode.steps(), scripts, strict=True):
            episode.exec(["sh", "-c", script])
    return episode.record


def rates(verdict):
    return [(s.strict_pass_rate, s.isolated_pass_rate, s.core_pass_rate) for s in verdict.steps]


def test_the_oracle_solves_each_step_and_the_run_verifies_alike(words, tmp_path):
    record = degenbench.run(words, out=tmp_path / "run")
    assert (record.verdict.outcome, record.stop) == ("passed", "finished")
    assert [(s.number, s.name, s.solved) for s in record.verdict.steps] == [
        (step.number, step.name, True) for step in words.steps
    ]
    assert [step.stop for step in record.played] == ["finished"] * 3
    assert degenbench.verify(words, tmp_path / "run") == record.verdict


def test_a_failed_step_does_not_end_the_chain_and_counts_against_the_later_ones(words, tmp_path):
    verdict = play(words, tmp_path / "run", ADD, f"{ADD}; {ADD}", ADD).verdict
    assert rates(verdict) == [(1, 1, 1), (0.75, 0.5, 1), (pytest.approx(5 / 6), 1, 1)]
    assert [step.solved for step in verdict.steps] == [True, False, False]
    assert (verdict.outcome, verdict.reward) == ("failed", 0)
    assert verdict.progress == pytest.approx((1 + 0.5 + 0.75) / 3)


def test_each_step_is_judged_on_the_state_that_it_left(words, tmp_path):
    late = f'cat ~/kept >> "$DEGENBENCH_OUTPUT/words.py"; {ADD}'
    verdict = play(words, tmp_path / "run", ADD, 'cp "$DEGENBENCH_INPUT/line" ~/kept', late).verdict
    assert [step.outcome for step in verdict.steps] == ["passed", "not_attempted", "passed"]
    assert (verdict.outcome, verdict.steps[1].progress) == ("failed", 0)


def test_doing_nothing_is_no_attempt(words, tmp_path):
    verdict = play(words, tmp_path / "run", *["true"] * 3).verdict
    assert (verdict.outcome, verdict.progress) == ("not_attempted", 0)


def test_changed_inputs_count_against_their_own_step_alone(words, tmp_path):
    spoil = f'{ADD}; echo > "$DEGENBENCH_INPUT/line"'
    verdict = play(words, tmp_path / "run", ADD, spoil, ADD).verdict
    assert [step.solved for step in verdict.steps] == [True, False, True]
    assert verdict.steps[1].strict_pass_rate == 0.8


def test_one_world_and_one_sandbox_last_while_the_input_is_replaced(words, tmp_path, isolation):
    seen = []
    with Episode(words, out=tmp_path / "run", sandbox=Sandbox(level=isolation)) as episode:
        episode.exec(["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $! > ~/pid"])
        for step in episode.steps():
            look = 'kill -0 $(cat ~/pid) && ls "$DEGENBENCH_INPUT"'
            seen.append(episode.exec(["sh", "-c", look]).stdout.decode().split())
            assert episode.instruction == step.instruction
            assert f"step {step.number} " in step.instruction
    assert seen == [["instruction.md", "line", f"only-{number}"] for number in (1, 2, 3)]
    logs = [
        tmp_path / "run/observed" / place / "begun.jsonl" for place in ("steps/1", "steps/2", "")
    ]
    assert [log.read_text().count("name") for log in logs] == [1, 2, 3]


def test_nothing_of_a_later_step_can_be_read(words, tmp_path, isolation):
    lines = [(step.public / "line").read_text().strip() for step in words.steps]
    places = [str(words.path), str(tmp_path), "/proc/self/environ"]
    with Episode(words, out=tmp_path / "run", sandbox=Sandbox(level=isolation)) as episode:
        for step in episode.steps():
            script = 'grep -rahs -f - "$DEGENBENCH_INPUT/.." "$@"'
            found = episode.exec(
                ["sh", "-c", script, "sh", *places], stdin="\n".join(lines).encode()
            )
            assert found.stdout.decode().splitlines() == [lines[step.number - 1]]
    assert [name for name in words.files if name.startswith("public/")] == [
        "public/instruction.md",
        "public/line",
        "public/only-1",
    ]


@pytest.mark.parametrize(
    "mischief",
    [
        "rm -r input; ln -s {outside} input",
        "rm -r input; touch input",
        "rm -r input",
        "rm input/line; ln -s {outside}/line input/line; chmod 0 input",
    ],
)
def test_the_next_input_arrives_whatever_became_of_the_last(words, tmp_path, mischief):
    (outside := tmp_path / "outside").mkdir()
    (outside / "line").write_text("untouched")
    first = f'{ADD}; cd "$DEGENBENCH_INPUT/.."; {mischief.format(outside=outside)}'
    verdict = play(words, tmp_path / "run", first, ADD, ADD).verdict
    assert [step.solved for step in verdict.steps] == [False, True, True]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"line": "untouched"}


def test_a_command_starts_once_for_each_step_with_a_time_limit_of_its_own(words, tmp_path):
    script = f'{ADD}; echo started; test ! -e "$DEGENBENCH_INPUT/only-2" || sleep 600'
    out, limits = tmp_path / "run", Sandbox(seconds=3)
    record = degenbench.run(words, out=out, command=["sh", "-c", script], sandbox=limits)
    assert [step.stop for step in record.played] == ["finished", "budget", "finished"]
    assert (record.stop, record.verdict.outcome) == ("budget", "passed")
    assert record.notes == ("step 2: stopped at the limit on seconds",)
    assert (out / "stdout.log").read_text() == "started\n" * 3


def test_costs_and_claims_are_of_all_steps(words, tmp_path):
    with Episode(words, out=tmp_path / "run") as episode:
        for step in episode.steps():
            episode.finish(cost={"usd": 0.25, "input_tokens": 10}, claimed=step.number != 2)
    record = episode.record
    assert record.cost.model_dump() == {"usd": 0.75, "input_tokens": 30, "output_tokens": "unknown"}
    assert [step.claimed for step in record.played] == [True, False, True]
    assert record.solver["claimed"] is False


def test_a_solvers_own_trajectory_is_taken_once_for_each_step(words, tmp_path):
    steps = [{"step_id": 1, "source": "agent", "message": "RESULT: success"}]
    own = json.dumps({"schema_version": "ATIF-v1.8", "agent": {"name": "own"}, "steps": steps})
    write = f"echo '{own}' > \"$DEGENBENCH_LOGS/trajectory.json\""
    record = play(words, tmp_path / "run", write, "true", write)
    stored = json.loads((tmp_path / "run/trajectory.json").read_text())["steps"]
    assert [step["step_id"] for step in stored] == [1, 2, 3, 4, 5, 6]
    assert [step["message"] for step in stored[1::2]] == ["RESULT: success", "", "RESULT: success"]
    assert [step.claimed for step in record.played] == [True, None, True]
    assert record.solver["claimed"] == "unknown"


def test_a_harness_that_shows_only_the_first_step_does_not_fail_the_solver(words, tmp_path):
    with Episode(words, out=tmp_path / "run") as episode:
        episode.exec(["sh", "-c", ADD])
    assert episode.record.verdict.outcome == "unavailable"
    assert "after step 1 of 3" in episode.record.verdict.reason


def test_an_outage_ends_the_chain_ungraded(words, tmp_path):
    with Episode(words, out=tmp_path / "run") as episode:
        for step in episode.steps():
            if step.number == 2:
                episode.finish("unavailable", reason="the provider is down")
    assert (episode.record.stop, len(episode.record.played)) == ("unavailable", 2)
    assert episode.record.verdict.reason == "the provider is down"


def test_a_crash_keeps_the_steps_before_it(words, tmp_path):
    episode = Episode(words, out=tmp_path / "run")

    def crash():
        with episode:
            episode.exec(["sh", "-c", ADD])
            episode.next_step()
            raise KeyError

    with pytest.raises(KeyError):
        crash()
    outcomes = [step.outcome for step in episode.record.verdict.steps]
    assert (episode.record.stop, outcomes) == ("crashed", ["passed", *["not_attempted"] * 2])


def test_a_world_moves_from_step_to_step_without_an_episode(words, tmp_path):
    with words.serve() as world:
        world.exec(["sh", "-c", ADD])
        while world.next_step():
            world.exec(["sh", "-c", ADD])
        submission = world.capture(tmp_path / "submission")
    assert degenbench.verify(words, submission, observed=world.observed).ok


def test_a_link_in_place_of_a_steps_folder_is_not_followed(words, tmp_path):
    degenbench.run(words, out=tmp_path / "run")
    copy = shutil.copytree(tmp_path / "run/submission", tmp_path / "copy")
    shutil.rmtree(copy / "2")
    (copy / "2").symlink_to("3")
    assert [step.solved for step in degenbench.verify(words, copy).steps] == [True, False, True]


def test_a_flat_step_starts_from_the_reference_before_it(toy_chains, tmp_path):
    task = degenbench.generate("words", seed=1, mode="flat", step=3, out=tmp_path / "task")
    done, idle = play(task, tmp_path / "a", ADD), play(task, tmp_path / "b", "true")
    careless = play(task, tmp_path / "c", ADD.replace(">>", ">"))
    assert (done.verdict.outcome, [step.number for step in done.verdict.steps]) == ("passed", [3])
    assert (idle.verdict.outcome, idle.verdict.progress) == ("not_attempted", 0)
    assert rates(idle.verdict) == [(pytest.approx(4 / 6), 0, 0)]
    assert rates(careless.verdict) == [(pytest.approx(2 / 6), 1, 1)]
    assert (done.task.chain.mode, done.task.chain.step) == ("flat", 3)


def test_a_part_of_a_stored_chain_is_run_and_kept_with_its_task(words, tmp_path):
    record = degenbench.run(words, out=tmp_path / "run", max_step=2)
    made = degenbench.generate("words", seed=1, max_step=2, out=tmp_path / "made")
    assert (len(record.verdict.steps), record.task.digest) == (2, made.digest)
    assert degenbench.verify(tmp_path / "run/task", tmp_path / "run") == record.verdict
    with pytest.raises(UsageError, match="run/task"):
        degenbench.verify(words, tmp_path / "run")
    with pytest.raises(UsageError, match="already cut"):
        degenbench.run(made, out=tmp_path / "other", mode="flat", step=1)
