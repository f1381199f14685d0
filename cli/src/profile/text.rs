//! The profile, for a terminal.

use std::io::{self, Write};

use super::report::{OVERHEAD, Report};

pub fn print(report: &Report, advice: &[String], out: &mut impl Write) -> io::Result<()> {
    let cost =
        |bits| format!("{:5.1}% {:9.1}", report.percent(bits), report.bytes_per_second(bits));
    writeln!(out, "{}\n\n share       B/s     count bits each", report.headline())?;
    for kind in &report.types {
        writeln!(out, "{}{:22}{}", cost(kind.bits), "", kind.name)?;
        for part in &kind.parts {
            writeln!(
                out,
                "{} {:9} {:9.1}    {}{}",
                cost(part.bits),
                part.count,
                part.bits_each(),
                kind.name,
                part.name
            )?;
        }
    }
    writeln!(out, "{} {:9}{:12}{OVERHEAD}", cost(report.overhead_bits()), report.packets, "")?;
    if let Some(fields) = report.silent_fields() {
        writeln!(out, "\nNever sent, being hidden or always the default: {fields}")?;
    }
    advice.iter().try_for_each(|advice| writeln!(out, "\nAdvice: {advice}"))
}
