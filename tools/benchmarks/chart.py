"""The manual's chart, as SVG: a dot for each case, on a logarithmic axis."""

import math

LEFT, WIDTH, TOP, ROW = 170, 520, 36, 34
TICKS = (0.5, 1, 2, 5, 10, 20, 50)


def position(ratio: float) -> float:
    shown = min(max(ratio, TICKS[0]), TICKS[-1])
    return round(LEFT + WIDTH * math.log(shown / TICKS[0]) / math.log(TICKS[-1] / TICKS[0]), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def speedup_chart(ratios: dict[str, list[float]]) -> str:
    bottom = TOP + ROW * len(ratios)
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 30}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="white"/>',
        text(LEFT, 20, "start", "tenon's speed over the best peer's, one dot for each case"),
    ]
    for tick in TICKS:
        colour = "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{position(tick)} {TOP}V{bottom}" stroke="{colour}"/>')
        label = f"{tick}x" + "+" * (tick == TICKS[-1])
        parts.append(text(position(tick), bottom + 18, "middle", label))
    for row, (title, values) in enumerate(ratios.items()):
        middle = TOP + ROW * row + ROW // 2
        parts.append(text(LEFT - 12, middle + 4, "end", title))
        for index, ratio in enumerate(values):
            where = f'cx="{position(ratio)}" cy="{middle + 6 * (index % 3 - 1)}"'
            colour = "#1f6fb2" if ratio >= 1 else "#d1495b"
            parts.append(f'<circle {where} r="4" fill="{colour}" opacity="0.7"/>')
    return "\n".join([*parts, "</svg>\n"])
