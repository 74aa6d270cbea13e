"""A task of your own. From this folder:

evalscope-niah tasks custom_task:LatestRoomTask
evalscope-niah run --model MODEL --task custom_task:LatestRoomTask
"""

import re

from pydantic import Field

from evalscope_niah import Cell, Grade, Problem, Rng, Task, TaskArgs

NOTICE = {"english": "The meeting has been moved to room {}.", "chinese": "会议改在 {} 号房间举行。"}
QUESTION = {
    "english": "The meeting was moved several times. Which room does the last notice name?",
    "chinese": "会议地点改过几次。按最后一次通知，会议在几号房间举行？",
}


class LatestRoomTask(Task):
    """Give the latest of several conflicting notices."""

    name = "latest_room"
    skill = "updating"

    class Args(TaskArgs):
        moves: int = Field(4, ge=2, le=20, description="How often the meeting is moved.")

    def make(self, cell: Cell, rng: Rng) -> Problem:
        rooms = [str(room) for room in rng.sample(range(100, 1000), self.args.moves)]
        return Problem(
            question=QUESTION[cell.subset],
            needles=[NOTICE[cell.subset].format(room) for room in rooms],
            expected=rooms[-1:],
            chance=1 / len(rooms),
        )

    def grade(self, problem: Problem, reply: str) -> Grade:
        """The default would credit a reply that lists every room."""
        rooms = set(re.findall(r"\d+", reply))
        return Grade(float(rooms == set(problem.expected)), answered=bool(rooms))
