//! Charts as inline SVG and HTML.

use maud::{Html, html};

const COLOURS: [&str; 10] = [
    "#2b7bd6", "#e8792b", "#2ba36b", "#d6405c", "#8a63d2", "#a5793f", "#d660b4", "#12a5b8", "#9aa314",
    "#7d8795",
];
/// The plotting area, inside a view 520 by 340. Its left edge makes room for the longest tick.
const TITLE_WIDTH: f64 = 28.0;
const CHARACTER_WIDTH: f64 = 7.0;
const RIGHT: f64 = 500.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 292.0;

pub(super) fn colour(index: usize) -> &'static str {
    COLOURS[index % COLOURS.len()]
}

/// Ticks evenly spaced along an axis, and where a value falls between its ends, from 0 to 1.
pub(super) struct Axis {
    title: &'static str,
    ticks: Vec<String>,
    place: Box<dyn Fn(f64) -> f64>,
}

impl Axis {
    pub fn unit(title: &'static str) -> Self {
        Self::up_to_one(title, 0.0)
    }

    pub fn up_to_one(title: &'static str, low: f64) -> Self {
        let ticks = (0..=5).map(|tick| format!("{:.2}", low + (1.0 - low) * f64::from(tick) / 5.0)).collect();
        Self { title, ticks, place: Box::new(move |value| (value - low) / (1.0 - low)) }
    }

    /// Five round steps that take in all `values`.
    pub fn spanning(title: &'static str, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let power = ((high - low).max(1e-3) / 5.0).log10().floor();
        let steps = [1.0, 2.0, 3.0, 5.0, 10.0, 20.0].map(|step| step * 10f64.powf(power));
        let step =
            steps.into_iter().find(|step| ((low / step).floor() + 5.0) * step >= high).unwrap_or(steps[5]);
        let (first, decimals) = ((low / step).floor(), (-power).max(0.0) as usize);
        let ticks = (0..=5).map(|tick| format!("{:.decimals$}", (first + f64::from(tick)) * step)).collect();
        Self { title, ticks, place: Box::new(move |value| (value / step - first) / 5.0) }
    }

    /// Rates from one in ten thousand to one.
    pub fn logarithmic(title: &'static str) -> Self {
        Self {
            title,
            ticks: ["0.01%", "0.1%", "1%", "10%", "100%"].map(String::from).into(),
            place: Box::new(|rate| 1.0 + rate.log10() / 4.0),
        }
    }

    /// Value `i` falls on the name at position `i`.
    pub fn named(names: Vec<String>) -> Self {
        let last = names.len() as f64 - 1.0;
        Self { title: "", ticks: names, place: Box::new(move |position| position / last) }
    }

    fn ticks(&self, from: f64, to: f64) -> impl Iterator<Item = (f64, &String)> {
        self.ticks.iter().enumerate().map(move |(index, tick)| {
            (from + (to - from) * index as f64 / (self.ticks.len() - 1) as f64, tick)
        })
    }
}

/// A line. Those that share a name share a colour and an entry in the legend.
pub(super) struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub(super) fn lines(x: &Axis, y: &Axis, series: &[Series]) -> Html {
    let longest_tick = y.ticks.iter().map(|tick| tick.chars().count()).max().unwrap_or_default();
    let left = TITLE_WIDTH + CHARACTER_WIDTH * longest_tick as f64;
    let mut names: Vec<&str> = Vec::new();
    series
        .iter()
        .for_each(|line| names.extend((!names.contains(&line.name.as_str())).then_some(line.name.as_str())));
    let path = |line: &Series| {
        let at = |axis: &Axis, value: f64, from: f64, to: f64| {
            (from + (to - from) * (axis.place)(value).clamp(0.0, 1.0)).round()
        };
        let mut points: Vec<_> = line
            .points
            .iter()
            .map(|&(across, up)| (at(x, across, left, RIGHT), at(y, up, BOTTOM, TOP)))
            .collect();
        points.dedup();
        // A line of no length still shows as a dot.
        points.extend(points.first().copied().filter(|_| points.len() == 1));
        points.iter().map(|(across, up)| format!("{across},{up} ")).collect::<String>()
    };
    html! {
        svg viewBox="0 0 520 340" role="img" aria-label={ (y.title) " against " (x.title) } {
            @for (at, tick) in x.ticks(left, RIGHT) {
                line x1=(at) x2=(at) y1=(TOP) y2=(BOTTOM) {}
                text x=(at) y=(BOTTOM + 18.0) text-anchor="middle" { (tick) }
            }
            @for (at, tick) in y.ticks(BOTTOM, TOP) {
                line x1=(left) x2=(RIGHT) y1=(at) y2=(at) {}
                text x=(left - 6.0) y=(at + 4.0) text-anchor="end" { (tick) }
            }
            text x=((left + RIGHT) / 2.0) y=(BOTTOM + 40.0) text-anchor="middle" { (x.title) }
            text transform={ "translate(12 " ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } text-anchor="middle" { (y.title) }
            @for line in series {
                polyline points=(path(line)) stroke=(colour(names.iter().position(|&name| name == line.name).unwrap_or(0))) opacity="0.85" stroke-linecap="round" style=[(line.points.len() == 1).then_some("stroke-width:9")] {}
            }
        }
        @if names.len() > 1 {
            .legend { @for (index, name) in names.iter().enumerate() { span { i style={ "background:" (colour(index)) } {} (name) } } }
        }
    }
}

/// A labelled bar.
pub(super) struct Bar {
    pub name: String,
    pub value: f64,
    pub shown: String,
    pub colour: usize,
}

pub(super) fn bars(bars: &[Bar]) -> Html {
    let longest = bars.iter().map(|bar| bar.value).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        table {
            @for bar in bars {
                tr {
                    td { (bar.name) }
                    td style="width:60%" { .bar style=(format!("width:{:.1}%;background:{}", bar.value / longest * 100.0, colour(bar.colour))) {} }
                    td { (bar.shown) }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_ticks_move_the_plot_away_from_the_title() {
        let tick_end = |low: f64, high: f64| {
            let chart =
                lines(&Axis::unit("x"), &Axis::spanning("y", [low, high].into_iter()), &[]).into_string();
            let before = chart.split(r#"text-anchor="end""#).next().unwrap();
            before.rsplit(r#"<text x=""#).next().unwrap().split('"').next().unwrap().parse::<f64>().unwrap()
        };
        // The title ends at 16, and "-0.0300" is 45 wide.
        assert!(tick_end(-0.03, -0.029) - 45.0 > 20.0 && tick_end(0.0, 5.0) < 45.0);
    }
}
