import pytest

from scoutgym.scripts.cli import main
from scoutgym.scripts.reproduce.claims import Claim, Findings
from scoutgym.scripts.reproduce.kulich import care_site, home


def verdicts(findings, statement):
    return [claim.holds for claim in findings.claims if claim.statement.startswith(statement)]


def test_section_5_judges_each_claim_under_both_readings(data):
    data("aruba/location.min")
    findings = home.reproduce(seeds=1, jobs=1, days=2)
    assert verdicts(findings, "The Oraculum has the most") == [True, True]
    assert verdicts(findings, "Monte Carlo artificial and exploitation")[0] is False
    scores = {name: cells for name, *cells in findings.tables[0][1:]}
    plain, staying = (int(cell.split()[0].replace(",", "")) for cell in scores["random walk"])
    assert staying > 4 * plain


def test_section_6_runs_every_order_and_horizon():
    findings = care_site.reproduce(seeds=1, jobs=1, days=1)
    header, *rows = findings.tables[0]
    assert header[1:] == ["Order 0", "Order 1", "Order 2", "Order 4"]
    assert sum(row[0].startswith("horizon") for row in rows) == 4 * 4 + 1
    assert verdicts(findings, "Planning beats") == [True]
    assert verdicts(findings, "Planned exploration") == [False]


def test_the_command_prints_failed_claims_and_goes_on_without_a_data_set(monkeypatch, capsys):
    def offline(seeds, jobs):
        raise OSError("Could not download it.")

    def found(seeds, jobs):
        return Findings("Title", f"{seeds} seeds", [], [Claim("It doubles", "+3%", False)])

    monkeypatch.setattr(home, "reproduce", offline)
    monkeypatch.setattr(care_site, "reproduce", found)
    for form, row in (([], "It doubles +3% no"), (["--markdown"], "| It doubles | +3% | no |")):
        with pytest.raises(SystemExit, match="2"):
            main(["reproduce", "kulich", "--seeds", "2", *form])
        out, err = capsys.readouterr()
        assert "2 seeds" in out and row in " ".join(out.split())
        assert "Could not download" in err
