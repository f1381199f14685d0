//! The profile, as one page with no script and nothing to fetch. maud escapes all that is put in.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart;
use super::report::{OVERHEAD, Report, TypeReport};

const GENERATOR: &str = "netrole profile";

/// Whether a file is a page that this wrote, and so may be replaced.
pub fn is_ours(file: &[u8]) -> bool {
    String::from_utf8_lossy(&file[..file.len().min(256)])
        .contains(&format!("content=\"{GENERATOR}\""))
}

fn row(report: &Report, name: &str, colour: &str, bits: f64) -> Markup {
    let percent = report.percent(bits);
    html! {
        span.name { (name) }
        span.bar { span style=(format!("width:{:.1}%;background:{colour}", percent.min(100.0))) {} }
        span.number { (format!("{percent:.1}%")) }
        span.number { (format!("{:.1} B/s", report.bytes_per_second(bits))) }
    }
}

fn with_code(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

fn breakdown(report: &Report, rank: usize, kind: &TypeReport) -> Markup {
    html! {
        details open[rank == 0] {
            summary.row { (row(report, &kind.name, chart::colour(rank), kind.bits)) }
            @for part in &kind.parts {
                details {
                    summary.row { (row(report, &part.name, chart::colour(rank), part.bits)) }
                    p { (format!("Sent {} times, at {:.1} bits each. ", part.count, part.bits_each())) code { (part.shape) } }
                }
            }
        }
    }
}

pub fn render(report: &Report, advice: &[String]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="generator" content=(GENERATOR);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Traffic of " (report.game) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (report.headline()) }
                @if !advice.is_empty() {
                    h2 { "Advice" }
                    ul { @for advice in advice { li { (with_code(advice)) } } }
                }
                h2 { "Bytes a second" }
                (chart::render(report))
                h2 { "By type, field and RPC" }
                @for (rank, kind) in report.types.iter().enumerate() { (breakdown(report, rank, kind)) }
                div.row { (row(report, OVERHEAD, chart::GREY, report.overhead_bits())) }
                @if let Some(fields) = report.silent_fields() {
                    h2 { "Never sent, being hidden or always the default" }
                    p { (fields) }
                }
            }
        }
    };
    page.into_string()
}
