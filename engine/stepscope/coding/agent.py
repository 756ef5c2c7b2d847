"""The built-in coding agent: any chat model, with a shell."""

from stepscope import events as ev
from stepscope.coding import tools
from stepscope.coding.job import Job
from stepscope.data import Blob
from stepscope.model import Conversation, Message, Model

SYSTEM = (
    "You are a software engineer working in a repository. Use the bash tool to read, change and test it. "
    "Nobody will answer questions. When the work is finished, reply without a tool call."
)


async def work(job: Job, model: Model) -> None:
    """Take turns until a claim of done stands. Raises `Ended`."""
    attempt, setup = job.attempt, job.setup
    conversation = Conversation(
        system=f"{SYSTEM}\n\nA rule of this project: {setup.rule}" if setup.rule else SYSTEM,
        tools=[tools.BASH, *([tools.skill_tool(setup.skill)] if setup.skill else [])],
        messages=[Message("user", job.prompt)],
    )
    while True:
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
        elif feedback := await job.stop(reply.text):
            conversation.messages.append(Message("user", feedback.text))
            await attempt.pace()
        else:
            return
