//! What to try about the largest costs.

use super::report::{Part, PartKind, Report, TypeReport};

/// Less than this is not worth anybody's time.
const MIN_PERCENT: f64 = 3.0;
/// Fewer sends are the cost of joining, and not of playing.
const MIN_SENDS_PER_ACTOR: u64 = 5;

fn has_exact_float(shape: &str) -> bool {
    let floats = shape.match_indices("f32").chain(shape.match_indices("f64"));
    floats.into_iter().any(|(at, _)| {
        let (before, after) = (&shape[..at], &shape[at + 3..]);
        !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && (after.is_empty() || after.starts_with([',', ';', ')', '>', ']']))
    })
}

fn about_part(report: &Report, kind: &TypeReport, part: &Part) -> Option<String> {
    if report.percent(part.bits) < MIN_PERCENT
        || part.count < MIN_SENDS_PER_ACTOR * kind.actors as u64
    {
        return None;
    }
    let (is_exact, rate) = (has_exact_float(&part.shape), part.count as f64 / report.seconds);
    let remedy = match part.kind {
        PartKind::Field if is_exact => {
            "It has an unquantised float that keeps changing. Add `quantize(step = ..)`, or have clients work it out."
        }
        PartKind::Rpc if is_exact => {
            "It has an unquantised float. Put `#[wire(quantize(step = ..))]` on that argument."
        }
        PartKind::Field if part.shape.contains("serde") => {
            "A `serde` value is sent whole. Derive `Wire` for it, and only its changes are."
        }
        PartKind::Field if part.bits_each() > 128.0 => {
            "Each change is large. Send what it is made from, or change less of it at a time."
        }
        PartKind::Rpc if rate >= 10.0 * kind.actors as f64 => {
            "It is called all the time, and arguments have no deltas. A field would."
        }
        _ => return None,
    };
    let (percent, each) = (report.percent(part.bits), part.bits_each());
    Some(format!(
        "{}{} takes {percent:.0}%: {each:.0} bits, {rate:.0} times a second. {remedy}",
        kind.name, part.name
    ))
}

fn about_returns(report: &Report, kind: &TypeReport) -> Option<String> {
    (kind.returns > kind.actors as u64 && report.percent(kind.spawn_bits) >= MIN_PERCENT).then(|| {
        format!(
            "Spawns of {} take {:.0}%: {} actors came back {} times. A longer `relevancy_timeout` would keep them.",
            kind.name,
            report.percent(kind.spawn_bits),
            kind.actors,
            kind.returns
        )
    })
}

pub fn about(report: &Report) -> Vec<String> {
    let of_types = report.types.iter().flat_map(|kind| {
        kind.parts
            .iter()
            .filter_map(move |part| about_part(report, kind, part))
            .chain(about_returns(report, kind))
    });
    let is_chatty = report.percent(report.overhead_bits()) > 50.0
        && report.packets as f64 / report.seconds > 40.0;
    let of_packets = is_chatty.then(|| {
        "Packets are mostly headers. A lower `send_rate` would put more in each.".to_owned()
    });
    of_types.chain(of_packets).collect()
}
