//! Draws server time and bytes as bars on logarithmic scales.

use std::fmt::Write;

use anyhow::Result;
use netrole_arena::{Figures, SCENES};

/// Only these names reach the drawing, whatever the file holds.
const LIBRARIES: [(&str, &str, &str); 4] = [
    ("netrole", "netrole", "#1f77b4"),
    ("replicon", "bevy_replicon", "#8a8f98"),
    ("naia", "naia", "#8a8f98"),
    ("bitcode", "whole state", "#8a8f98"),
];
const ROW: f64 = 18.0;
const PIXELS_PER_DECADE: f64 = 42.0;

struct Panel {
    title: &'static str,
    x: f64,
    /// The value at which a bar has no length.
    floor: f64,
    value: fn(&Figures) -> f64,
}

const PANELS: [Panel; 2] = [
    Panel {
        title: "Server ms per tick (log scale)",
        x: 220.0,
        floor: 0.01,
        value: |of| of.server_ms,
    },
    Panel {
        title: "Bytes per client and tick (log scale)",
        x: 520.0,
        floor: 1.0,
        value: |of| of.bytes,
    },
];

pub fn draw(all: &[Figures]) -> Result<String> {
    let (mut body, mut y) = (String::new(), 30.0);
    for Panel { title, x, .. } in PANELS {
        writeln!(body, r#"<text x="{x}" y="20" font-weight="bold">{title}</text>"#)?;
    }
    for scene in SCENES.iter().filter(|scene| all.iter().any(|figures| figures.scene == scene.name))
    {
        writeln!(
            body,
            r#"<text x="10" y="{}" font-weight="bold">{}</text>"#,
            y + 12.0,
            scene.name
        )?;
        for (library, label, colour) in LIBRARIES {
            let Some(figures) =
                all.iter().find(|of| of.scene == scene.name && of.library == library)
            else {
                continue;
            };
            writeln!(body, r#"<text x="212" y="{}" text-anchor="end">{label}</text>"#, y + 12.0)?;
            for Panel { x, floor, value, .. } in PANELS {
                let value = value(figures);
                let width = ((value / floor).log10() * PIXELS_PER_DECADE).max(1.0);
                let digits = (2.0 - value.max(0.1).log10().floor()).max(0.0) as usize;
                writeln!(
                    body,
                    r#"<rect x="{x}" y="{y}" width="{width:.0}" height="15" fill="{colour}"/>"#
                )?;
                writeln!(
                    body,
                    r#"<text x="{:.0}" y="{}">{value:.digits$}</text>"#,
                    x + width + 5.0,
                    y + 12.0
                )?;
            }
            y += ROW;
        }
        y += ROW * 0.7;
    }
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"830\" height=\"{y:.0}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
    ))
}
