"""Models, data sets and evaluations in words."""

from typing import TYPE_CHECKING, Any

import click

from equisvm.cli.messages import say_table
from equisvm.errors import plural

if TYPE_CHECKING:
    from equisvm.detection.model import Model

_IMAGES_SHOWN = 10


def say_training(facts: dict[str, Any]) -> None:
    training = {name: each["training"] for name, each in facts["classes"].items()}
    for together in dict.fromkeys(tuple(figures["called"] or [name]) for name, figures in training.items()):
        figures, objects = training[together[0]], sum(training[name]["objects"] for name in together)
        click.echo(f"{', '.join(together)}: {plural(objects, 'object')}{_selection(figures)}.")
        if figures["reason"]:
            click.echo(f"  The heatmap was added to the templates, since {figures['reason']}.")
        for name in together:
            which = f"{name}: {plural(training[name]['objects'], 'object')}. " * (len(together) > 1)
            click.echo(f"  {which}{_estimate(training[name], facts['estimates'][name])}")
    called = {name: figures["called"] for name, figures in training.items()}
    if any(called.values()):
        click.echo(
            "Confusion on held-out objects, with a row for each label and a column for what it was called:"
        )
        _say_confusion({name: row for name, row in called.items() if row})
    if len(called) > 1 and (apart := [name for name, row in called.items() if not row]):
        click.echo(f"Found by their size, and so with no confusion to measure: {', '.join(apart)}.")


def _say_confusion(rows: dict[str, dict[str, int]]) -> None:
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    say_table(["", *columns], [[name, *map(row.get, columns)] for name, row in rows.items()])


def _selection(figures: dict[str, Any]) -> str:
    if not figures["copies"]:
        return ""
    return (
        f"; {figures['selected']:,} of their {figures['copies']:,} transformed copies were selected; "
        f"duality gap {figures['gap']:.1%} over the background searched"
    )


def _estimate(figures: dict[str, Any], estimate: dict[str, Any]) -> str:
    precision, recall = figures["precision"], figures["recall"]
    verdict = " That is poor: do not trust its counts." if estimate["usable"] is False else ""
    if recall is None:
        lack = "is too little background" if figures["lacks_background"] else "are too few labels"
        return f"There {lack} to estimate precision and recall."
    start = "On held-out objects, at a score of 0.5:"
    if precision is None:
        return (
            f"{start} recall about {recall:.2f}. Precision cannot be estimated from partial labels.{verdict}"
        )
    return f"{start} precision about {precision:.2f}, recall about {recall:.2f}.{verdict}"


def say_model(model: "Model", facts: dict[str, Any]) -> None:
    from equisvm.images.scale import Units

    click.echo(f"A detector of {', '.join(facts['classes'])}; format version {facts['format_version']}.")
    click.echo(
        f"It learned from {plural(model.images, 'image')} of {plural(model.values.channels, 'channel')}."
    )
    if model.metres_per_pixel:
        units = Units.of(model.metres_per_pixel)
        click.echo(
            f"Their resolution was {model.metres_per_pixel / units.metres:.3g} {units.length} a pixel."
        )
    say_training(facts)
    for warning in facts["warnings"]:
        click.echo(f"Warning: {warning}")
    _say_facts("options", facts["options"])
    for name, own in facts["classes"].items():
        _say_facts(name, {key: value for key, value in own.items() if key != "training"})


def _say_facts(title: str, facts: dict[str, Any]) -> None:
    click.echo(f"\n{title}:")
    for key, value in facts.items():
        click.echo(f"  {key.replace('_', ' ')}: {_in_words(value)}")


def _in_words(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case None | []:
            return "not given"
        case float():
            return f"{value:.4g}"
        case list():
            return ", ".join(map(_in_words, value))
        case dict():
            return "; ".join(f"{key.replace('_', ' ')} {_in_words(part)}" for key, part in value.items())
    return str(value)


def say_dataset(facts: dict[str, Any]) -> None:
    click.echo(
        f"{facts['format']}: {plural(facts['images'], 'image')}, "
        f"{facts['background_images']:,} without objects; "
        f"{_range(facts['width'])} by {_range(facts['height'])} pixels.\n"
    )
    counts = ("objects", "ignored", "points", "images")
    rows = [
        [name, *(own[count] for count in counts), _range(own["length"]), _median(own["length"])]
        for name, own in facts["classes"].items()
    ]
    say_table(["class", *counts, "length", "median"], rows)


def _range(spread: dict[str, float] | None) -> str | None:
    if spread is None:
        return None
    low, high = round(spread["min"]), round(spread["max"])
    return str(low) if low == high else f"{low} to {high}"


def _median(spread: dict[str, float] | None) -> int | None:
    return round(spread["median"]) if spread else None


def say_evaluation(facts: dict[str, Any], threshold: float) -> None:
    figures = ("labelled", "counted", "ap", "precision", "recall", "f1")
    rows = [[name, *(own[figure] for figure in figures)] for name, own in facts["classes"].items()]
    say_table(["class", "labelled", "counted", "AP", "precision", "recall", "F1"], rows)
    if len(rows) > 1 and facts["ap"] is not None:
        click.echo(f"Mean AP {facts['ap']:.3f}.")
    click.echo(f"AP is at an overlap of 0.5. The rest counts scores of {threshold:g} and more.")
    if confusion := facts["confusion"]:
        click.echo("\nConfusion, with a row for each label and a column for what it was called:")
        rows_of = {
            name: row | {"(missed)": confusion["missed"][name]} for name, row in confusion["called"].items()
        }
        _say_confusion(rows_of | {"(no object)": confusion["false"]})
    for name, own in facts["classes"].items():
        if own.get("mask_ap") is not None:
            error = (
                ""
                if own["area_error"] is None
                else f" Areas are off by {own['area_error']:.1%} in the median."
            )
            click.echo(f"{name}: mask AP {own['mask_ap']:.3f}.{error}")
        _say_counting_errors(name, own)


def _say_counting_errors(name: str, facts: dict[str, Any]) -> None:
    wrong = sorted((row for row in facts["by_image"] if row["error"]), key=lambda row: -abs(row["error"]))
    click.echo(
        f"\n{name}: the count is right in {len(facts['by_image']) - len(wrong):,} of "
        f"{plural(len(facts['by_image']), 'image')}. The mean counting error is {facts['count_error']:.2f}."
    )
    rows = [[row["image"], row["labelled"], row["counted"], f"{row['error']:+}"] for row in wrong]
    if rows:
        say_table(["image", "labelled", "counted", "error"], rows[:_IMAGES_SHOWN])
    if len(rows) > _IMAGES_SHOWN:
        click.echo(f"and {len(rows) - _IMAGES_SHOWN:,} more, which --json lists.")
