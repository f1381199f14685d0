//! An exported schema as a file has it.

use std::fmt::{self, Display};
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::ExportedSchema;

const HEADER: &str = "netrole schema ";
const FORMAT: &str = "1";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// Why a text is not an [`ExportedSchema`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseSchemaError {
    /// It does not have the first line.
    #[error("it is not a schema, whose first line is `{HEADER}{FORMAT}`")]
    NotASchema,
    /// A later release wrote it.
    #[error("it is a schema of format {0:?}, and this release reads format {FORMAT}")]
    LaterFormat(String),
    /// A line is not a name and a description.
    #[error("line {0} is not of the form `name = description`")]
    BadLine(usize),
}

impl Display for ExportedSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}{FORMAT}")?;
        self.to_pairs().iter().try_for_each(|(name, text)| {
            // Editors strip spaces from the end of a line.
            let text = utf8_percent_encode(text, ESCAPED).to_string();
            let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
            let spaces = |count: usize| "%20".repeat(count);
            let trailing = text.len() - end.max(start);
            writeln!(
                f,
                "{} = {}{}{}",
                utf8_percent_encode(name, ESCAPED),
                spaces(start),
                text.trim(),
                spaces(trailing)
            )
        })
    }
}

impl FromStr for ExportedSchema {
    type Err = ParseSchemaError;

    fn from_str(text: &str) -> Result<Self, ParseSchemaError> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let mut lines = lines.filter(|(line, _)| !line.is_empty());
        match lines.next().and_then(|(line, _)| line.strip_prefix(HEADER)) {
            Some(FORMAT) => {}
            Some(other) if other.parse::<u32>().is_ok() => {
                return Err(ParseSchemaError::LaterFormat(other.to_owned()));
            }
            _ => return Err(ParseSchemaError::NotASchema),
        }
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let pairs = lines.map(|(line, number)| {
            line.split_once('=')
                .map(|(name, text)| (decode(name), decode(text)))
                .ok_or(ParseSchemaError::BadLine(number))
        });
        pairs.collect::<Result<_, _>>().map(Self::from_pairs)
    }
}
