//! A serde value in a save, where it is the CBOR that would be sent.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::decode::decode;
use super::meter::Limits;
use super::serializer::Serialized;
use super::{rehearse, show_cbor};
use crate::wire::{Loader, Mismatch, Saved, Saver, Value, short_type_name, tag};

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let decoded = decode(bytes, Limits::WIDEST).map(|(value, _)| value);
    decoded.map_err(|error| {
        let reason = error.into_unsendable().to_string();
        format!("a `{}` cannot be read back: {}", short_type_name::<T>(), reason.escape_debug())
    })
}

pub(super) fn save<T: Serialize + DeserializeOwned>(value: &T, saver: &mut Saver) {
    let serialized = match Serialized::new(value) {
        Ok(serialized) => serialized,
        Err(error) => return saver.refuse(format!("serde refused a value: {error}")),
    };
    let bytes = match serialized.without_prefix() {
        Some(_) => rehearse::<T>(&serialized).0,
        None => serialized.bytes(),
    };
    saver
        .tagged(tag::SERDE, |saver| saver.checked_bytes(bytes, |bytes| read::<T>(bytes).map(drop)));
}

pub(super) fn load<T: Serialize + DeserializeOwned>(
    saved: &Saved,
    loader: &mut Loader,
) -> Result<T, Mismatch> {
    let inner = saved.as_tag().filter(|(tag, _)| *tag == tag::SERDE);
    let bytes = inner.and_then(|(_, bytes)| bytes.as_bytes());
    let bytes = bytes.ok_or_else(|| loader.mismatch(saved, "serde value"))?;
    let value = read::<T>(bytes).map_err(Mismatch::new)?;
    // serde skips the fields that a type no longer has, and says nothing.
    if let Some(again) = Serialized::new(&value).ok().filter(|again| again.bytes() != &bytes[..]) {
        let (stored, kept) = (show_cbor(bytes), show_cbor(again.bytes()));
        note_lost_fields(&stored, &kept, &mut |field| {
            loader.note_dropped(format!("{}.{field}", short_type_name::<T>()));
        });
    }
    Ok(value)
}

fn note_lost_fields(stored: &Value, kept: &Value, note: &mut dyn FnMut(&str)) {
    match (stored, kept) {
        (Value::List(stored), Value::List(kept)) => {
            stored.iter().zip(kept).for_each(|(stored, kept)| note_lost_fields(stored, kept, note));
        }
        (Value::Named(stored), Value::Named(kept)) => {
            for (name, value) in stored {
                match kept.get(name) {
                    Some(other) => note_lost_fields(value, other, note),
                    // A map's key that is a number may be an id that has been renumbered.
                    None if name.parse::<u64>().is_err() => note(name),
                    None => {}
                }
            }
        }
        _ => {}
    }
}
