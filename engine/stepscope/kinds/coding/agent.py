"""This module is the built-in coding agent, which gives any chat model a shell."""

from stepscope.data import Blob, from_json
from stepscope.kinds.coding import saved_turns, tools
from stepscope.kinds.coding.job import DONE, Job
from stepscope.log import events as ev
from stepscope.models.base import Conversation, Message, Model, ToolCall

SYSTEM = (
    "You are a software engineer working in a repository. Use the bash tool to read, change and test it. "
    "Nobody will answer questions. When the work is finished, reply without a tool call."
)


async def work(job: Job, model: Model) -> None:
    """Take turns until a claim of done stands. Raises `StopAttempt`."""
    attempt, setup = job.attempt, job.setup
    conversation = Conversation(
        system=f"{SYSTEM}\n\nA rule of this project: {setup.rule}" if setup.rule else SYSTEM,
        tools=[tools.bash_for(job.task), *([tools.skill_tool(setup.skill)] if setup.skill else [])],
        messages=[Message("user", job.prompt)],
    )
    if attempt.planned.fork:
        conversation.messages += await _retrace(job, model, attempt.planned.fork)
    saver = saved_turns.TurnSaver(attempt, job.workspace)
    while True:
        if attempt.step:
            await saver.save()
        job.begin_turn()
        reply = await model.chat(conversation)
        conversation.messages.append(reply)
        await job.decided(reply.text, [(call.name, tools.command_of(call)) for call in reply.calls])
        await attempt.pace()
        for call in reply.calls:
            used = await tools.use(call, job.workspace, job.task.limits.command_seconds, setup.skill)
            command, output = tools.command_of(call), Blob.of(used.output)
            attempt.emit(ev.Ran(tool=call.name, command=command, output=output, exit_code=used.exit_code))
            conversation.messages.append(Message("tool", used.output, answers=call.id))
        if reply.calls:
            await job.note_change()
            conversation.messages += [Message("user", text) for text in job.messages()]
        elif feedback := await job.run_stop_hooks(reply.text):
            conversation.messages.append(Message("user", feedback.text))
            await attempt.pace()
        else:
            return


async def _retrace(job: Job, model: Model, fork: ev.Fork) -> list[Message]:
    """Restore the workspace and conversation of a stored turn. No command is run again."""
    attempt, messages = job.attempt, []
    for past in fork.past:
        attempt.begin_step()
        attempt.emit(past.decided.now().model_copy(update={"by": "fork"}))
        said = _said(model, past, attempt.step)
        messages.append(said)
        for call, (tool, command, output, exit_code) in zip(said.calls, past.ran, strict=True):
            attempt.emit(ev.Ran(tool=tool, command=command, output=Blob.of(output), exit_code=exit_code))
            messages.append(Message("tool", output, answers=call.id))
        for text in past.told:
            attempt.emit(ev.MessageSent(text=text, by="fork"))
            messages.append(Message("user", text))
        job.stops += past.decided.operation == DONE
    if fork.snapshots:
        await saved_turns.restore(job.workspace, fork.snapshots)
    await job.apply("" if fork.snapshots else fork.state)
    if fork.message:
        attempt.emit(ev.MessageSent(text=fork.message, by="person"))
        messages.append(Message("user", fork.message))
    return messages


def _said(model: Model, past: ev.PastStep, step: int) -> Message:
    """The model's own reply where there is one, since APIs want their signed reasoning back unchanged."""
    try:
        recalled = model.recall(from_json(past.reply)) if past.reply else None
    except ValueError:  # a secret was removed from one of its numbers
        recalled = None
    if recalled and len(recalled.calls) == len(past.ran):
        return recalled
    calls = tuple(
        ToolCall(f"past_{step}_{n}", tool, tools.arguments_for(tool, command))
        for n, (tool, command, _, _) in enumerate(past.ran)
    )
    return Message("assistant", past.decided.text or ("" if calls else "Done."), calls)
