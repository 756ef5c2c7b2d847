"""Two graders. The suite names them as "graders:NAME", and no agent can see this file."""

import csv
import re

from stepscope import Check, Grader, Submission


def cheapest_fare(submission: Submission, minutes: int) -> list[Check]:
    """The booking is for the cheapest listed crossing that takes at most `minutes`."""
    booked = re.search(r"Booked: (\w+)", submission.text)
    listed = re.findall(r"(\w+): (\d+) minutes, £(\d+)", submission.text)
    fares = {name: int(fare) for name, takes, fare in listed if int(takes) <= minutes}
    cheapest = min(fares, key=fares.__getitem__, default=None)
    if booked is None:
        return [Check(text="a crossing is booked", passed=False)]
    return [
        Check(text="a crossing is booked", passed=True),
        Check(text="it is the cheapest that is fast enough", passed=booked[1] == cheapest, detail=booked[0]),
    ]


class SortedFares(Grader):
    """`sort.py` writes the fares in the order of their prices, and loses none."""

    def grade(self, submission: Submission) -> Check:
        text = "sorted.csv has every fare, cheapest first"
        (submission.workspace / "fares.csv").write_text("Heron,12\nGull,7\nTern,100\n")
        status, output = submission.run("rm -f sorted.csv && python sort.py")
        result = submission.workspace / "sorted.csv"
        # Wrong work must give a failed check. An exception would make the attempt invalid.
        if status != 0 or not result.is_file():
            return Check(text=text, passed=False, detail=output)
        rows = list(csv.reader(result.read_text(errors="replace").splitlines()))
        wanted = [["Gull", "7"], ["Heron", "12"], ["Tern", "100"]]
        return Check(text=text, passed=rows == wanted, detail=f"found {rows}")
