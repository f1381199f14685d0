//! What happened, to show that the games were eventful and how near they came to the bounds.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    sums: BTreeMap<String, u64>,
    peaks: BTreeMap<String, u64>,
}

impl Tally {
    pub fn count(&mut self, what: &str, more: u64) {
        *self.sums.entry(what.to_owned()).or_default() += more;
    }

    pub fn note_peak(&mut self, what: &str, value: u64) {
        let peak = self.peaks.entry(what.to_owned()).or_default();
        *peak = value.max(*peak);
    }

    pub fn add(&mut self, other: Self) {
        for (what, sum) in other.sums {
            self.count(&what, sum);
        }
        for (what, peak) in other.peaks {
            self.note_peak(&what, peak);
        }
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [sums, peaks] = [&self.sums, &self.peaks].map(|counts| {
            counts
                .iter()
                .map(|(what, count)| format!("{count} {what}"))
                .collect::<Vec<_>>()
                .join(", ")
        });
        write!(f, "{sums}; at most {peaks}")
    }
}
