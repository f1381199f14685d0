//! Bandwidth over time, as stacked columns.

use maud::{Markup, html};

use super::report::{OVERHEAD, Report};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 240.0;
const MARGIN: f64 = 70.0;
/// Okabe and Ito's, which stay apart for the colour-blind.
const COLOURS: [&str; 7] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"];
pub const GREY: &str = "#999";

/// Of the type at this rank. The small ones share the last.
pub fn colour(rank: usize) -> &'static str {
    COLOURS[rank.min(COLOURS.len() - 1)]
}

/// Round numbers from zero up to `most`.
fn marks(most: f64) -> impl Iterator<Item = f64> {
    let power = 10f64.powf((most / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|step| most / step <= 8.0)
        .unwrap_or(10.0 * power);
    (0..=8)
        .map(move |index| (f64::from(index) * step * 1e6).round() / 1e6)
        .take_while(move |mark| *mark <= most)
}

/// The layers of one column from the bottom, each with its name, colour and bytes a second.
fn layers(report: &Report, slice: usize) -> Vec<(&str, &'static str, f64)> {
    let rate = |bits: f64| bits / 8.0 / report.slice_seconds;
    let types = report
        .types
        .iter()
        .enumerate()
        .map(|(rank, kind)| (kind.name.as_str(), colour(rank), rate(kind.slices[slice])));
    let rest = rate(report.slices[slice]) - types.clone().map(|(.., rate)| rate).sum::<f64>();
    types.chain([(OVERHEAD, GREY, rest)]).filter(|(.., rate)| *rate > 0.0).collect()
}

pub fn render(report: &Report) -> Markup {
    let columns: Vec<_> = (0..report.slices.len()).map(|slice| layers(report, slice)).collect();
    let peak =
        columns.iter().map(|layers| layers.iter().map(|(.., rate)| rate).sum()).fold(1.0, f64::max);
    let span = report.slice_seconds * columns.len() as f64;
    let (x, y) = (|seconds: f64| seconds / span * WIDTH, |rate: f64| HEIGHT - rate / peak * HEIGHT);
    let number = |value: f64| format!("{value:.1}");
    html! {
        svg viewBox={ (-MARGIN) " -12 " (WIDTH + MARGIN + 20.0) " " (HEIGHT + 40.0) } role="img" aria-label="Bytes a second over time" {
            @for mark in marks(peak) {
                line x2=(WIDTH) y1=(number(y(mark))) y2=(number(y(mark))) {}
                text x="-6" y=(number(y(mark) + 4.0)) text-anchor="end" { (mark) }
            }
            @for mark in marks(span) {
                text x=(number(x(mark))) y=(HEIGHT + 18.0) text-anchor="middle" { (mark) " s" }
            }
            @for (slice, layers) in columns.iter().enumerate() {
                @let start = slice as f64 * report.slice_seconds;
                @let tops = layers.iter().scan(0.0, |top, (.., rate)| { *top += rate; Some(*top) });
                @for ((name, colour, rate), top) in layers.iter().zip(tops) {
                    rect x=(number(x(start))) y=(number(y(top))) width=(number(x(report.slice_seconds) * 0.92)) height=(number(HEIGHT - y(*rate))) fill=(colour) {
                        title { (name) ": " (format!("{rate:.0} B/s at {start:.1} s")) }
                    }
                }
            }
        }
    }
}
