"""Formats the doctor's findings for the terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dro_gait.tools.doctor.checks import Finding


def describe(finding: "Finding") -> str:
    """Returns a line for a finding, and for a problem a second line with its fix."""
    line = f"{'PROBLEM' if finding.fix else 'ok':<8} {finding.subject}: {finding.state}"
    return f"{line}\n         Fix: {finding.fix}" if finding.fix else line
