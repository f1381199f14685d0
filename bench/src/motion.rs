//! Reads recorded motion: CSV, plain or gzipped, with the columns `tick`, `id`, `x`, `y` and `z`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};

/// A longer pause is far likelier a wrong number than a match, and would take hours to play.
const MAX_GAP_TICKS: u64 = 100_000;
const MAX_FILE_BYTES: u64 = 1 << 30;
const COLUMNS: [&str; 5] = ["tick", "id", "x", "y", "z"];

/// Where each entity is in one tick, in metres.
pub type Frame = BTreeMap<u64, [f64; 3]>;

/// The ticks that have rows, counted from the first.
pub struct Motion(BTreeMap<u64, Frame>);

/// The file's bytes, unpacked if they are gzipped.
pub fn read_text(path: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path)?;
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let mut text = Vec::new();
    let outcome =
        flate2::read::MultiGzDecoder::new(&bytes[..]).take(MAX_FILE_BYTES).read_to_end(&mut text);
    outcome.with_context(|| {
        format!("line {}: the gzip data is damaged", line_at(&text, text.len()))
    })?;
    ensure!((text.len() as u64) < MAX_FILE_BYTES, "it unpacks to over 1 GiB");
    Ok(text)
}

/// The line of the first text at or after `offset`. The CSV reader's own count goes wrong with
/// blank lines and carriage returns.
fn line_at(text: &[u8], offset: usize) -> usize {
    let start = offset + text[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let ends_line = |index: &usize| {
        text[*index] == b'\n' || (text[*index] == b'\r' && text.get(index + 1) != Some(&b'\n'))
    };
    (0..start).filter(ends_line).count() + 1
}

fn cell<T: FromStr>(record: &csv::ByteRecord, index: usize, name: &str, kind: &str) -> Result<T> {
    let text = String::from_utf8_lossy(&record[index]);
    text.parse().map_err(|_| {
        anyhow!("`{name}` is {:?}, which is not {kind}", text.chars().take(40).collect::<String>())
    })
}

impl Motion {
    pub fn load(path: &Path) -> Result<Self> {
        read_text(path).and_then(|text| Self::parse(&text)).with_context(|| format!("{path:?}"))
    }

    fn parse(text: &[u8]) -> Result<Self> {
        let first_line =
            text.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        let delimiter =
            first_line.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .trim(csv::Trim::All)
            .flexible(true)
            .from_reader(text);
        let header = reader.byte_headers()?.clone();
        let mut columns = [0; 5];
        for (index, name) in columns.iter_mut().zip(COLUMNS) {
            let places: Vec<_> = (0..header.len())
                .filter(|place| header[*place].eq_ignore_ascii_case(name.as_bytes()))
                .collect();
            let [place] = places[..] else {
                bail!(
                    "line {}: the header needs one column `{name}`, as in `{}`",
                    line_at(text, 0),
                    COLUMNS.join(",")
                );
            };
            *index = place;
        }
        let mut frames = BTreeMap::new();
        for record in reader.byte_records() {
            let record = record?;
            if record.iter().all(<[u8]>::is_empty) {
                continue;
            }
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            add_row(&mut frames, &record, header.len(), columns)
                .with_context(|| format!("line {}", line_at(text, offset)))?;
        }
        let first = *frames
            .keys()
            .next()
            .with_context(|| format!("line {}: there are no rows", line_at(text, text.len())))?;
        Ok(Self(frames.into_iter().map(|(tick, frame)| (tick - first, frame)).collect()))
    }

    /// Each tick in turn. One without rows is empty.
    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        static EMPTY: Frame = Frame::new();
        let last = self.0.keys().next_back().copied().unwrap_or_default();
        (0..=last).map(|tick| self.0.get(&tick).unwrap_or(&EMPTY))
    }
}

fn add_row(
    frames: &mut BTreeMap<u64, Frame>,
    record: &csv::ByteRecord,
    width: usize,
    columns: [usize; 5],
) -> Result<()> {
    ensure!(record.len() == width, "the row has {} columns and the header {width}", record.len());
    let whole = |column: usize| {
        cell::<u64>(record, columns[column], COLUMNS[column], "a whole number from zero up")
    };
    let (tick, id) = (whole(0)?, whole(1)?);
    let mut position = [0.0; 3];
    for (axis, column) in position.iter_mut().zip(2..) {
        *axis = cell::<f64>(record, columns[column], COLUMNS[column], "a number")?;
        ensure!(axis.is_finite(), "`{}` is not finite", COLUMNS[column]);
    }
    let last = frames.keys().next_back().copied().unwrap_or(tick);
    ensure!(tick >= last, "tick {tick} comes after tick {last}");
    ensure!(
        tick - last <= MAX_GAP_TICKS,
        "tick {tick} is over {MAX_GAP_TICKS} ticks after the one before"
    );
    ensure!(
        frames.entry(tick).or_default().insert(id, position).is_none(),
        "id {id} is in tick {tick} twice"
    );
    Ok(())
}
