"""How the settings of `camt init` do on about 200,000 rows, as validation BLEU.

We have no corpus of captions so large. The German messages of Debian 12's programs stand in, without pictures.
"""

import csv
import gettext
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Bench, Measured, result
from benchmarks.validation import validation_of
from camt.evaluation.metrics import bleu_of
from camt.stages.versions import job_of
from camt.starter.recipe import recipe_text, starter_settings
from camt.storage.files import whole
from camt.storage.runs import find_run
from camt.storage.store import Store
from tests.support.running import run

PACKAGES = """
ardour-data audacity-data binutils-common calligra-data claws-mail-i18n codelite darktable digikam-data
evolution-common filezilla-common freeciv-data gcc-12-locales gcompris-qt-data geany-common gimp-data
gimp-plugin-registry git gnome-control-center-data gnucash-common gnumeric-common gramps grass-core gretl-common
hugin-data inkscape k3b-i18n kaddressbook kalzium-data kate5-data kdenlive-data kdepim-addons kdevelop-l10n kexi-data
kgeography-data kicad kmail kmymoney-common korganizer krita-l10n krusader kstars-data kwin-data labplot-data
libreoffice-l10n-de libvirt-l10n lyx-common marble-data pidgin-data plasma-desktop-data plasma-workspace-data
poedit-common postgresql-15 pspp rkward-data scilab-data skrooge-common tellico-data util-linux-locales vlc-l10n
wesnoth-1.16-data wesnoth-1.16-dm wesnoth-1.16-httt wesnoth-1.16-l wesnoth-1.16-nr wesnoth-1.16-sof wesnoth-1.16-thot
wesnoth-1.16-trow wesnoth-1.16-utbs
"""
LONGEST_MESSAGE = 200


def large_table(bench: Bench) -> Iterator[dict[str, object]]:
    table, recipe, store = bench.store / "messages.csv", bench.scratch / "messages.yaml", Store(bench.store)
    if not table.exists():
        with whole(table) as partial, partial.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("English", "German"), *_messages(bench.scratch).items()])
    settings, notes = starter_settings([table], bench.overrides, bench.gpu)
    recipe.write_text(recipe_text(settings, bench.scratch), encoding="utf-8")
    for seed in bench.seeds:
        summary = run({"name": f"messages.{seed}", "training.seed": seed}, bench.store, str(recipe))
        job = job_of(store, find_run(store, summary.run))
        found, minutes = validation_of(job), job.upstream["model"].manifest.seconds / 60
        bleu = bleu_of(found.hypotheses["none"], found.references, "de", job.recipe.subwords.lowercase)
        yield result(f"large table, validation BLEU, seed {seed}", Measured(bleu), note=notes[0])
        yield result(f"large table, training, minutes, seed {seed}", Measured(minutes))


def _messages(folder: Path) -> dict[str, str]:
    """Each English message once, with its first translation that is not a copy."""
    subprocess.run(["apt-get", "download", "-qq", *PACKAGES.split()], cwd=folder, check=True)
    for package in sorted(folder.glob("*.deb")):
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    found: dict[str, str] = {}
    for path in sorted(folder.glob("**/de/**/*.mo")):
        with path.open("rb") as file:
            catalogue = vars(gettext.GNUTranslations(file))["_catalog"]
        for key, translation in catalogue.items():
            if isinstance(key, str):  # a plural's is a tuple
                source, target = (" ".join(text.split()) for text in (key.rpartition("\x04")[2], translation))
                if 0 < len(source) < LONGEST_MESSAGE and target not in ("", source):
                    found.setdefault(source, target)
    return found
