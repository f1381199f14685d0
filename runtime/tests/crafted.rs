//! A small replay that was made to do harm takes little memory. This binary has its own allocator.

use std::io::Write;
use std::time::Duration;

use ciborium::{Value, cbor};
use flate2::write::DeflateEncoder;
use netrole::prelude::*;
use netrole::replay::{Replay, ReplayError};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

fn encoded(record: Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&record, &mut bytes).unwrap();
    bytes
}

/// A file as the manual describes it, with a frame for each record.
fn replay(records: impl IntoIterator<Item = Vec<u8>>) -> Result<Replay, ReplayError> {
    let schema = encoded(cbor!({ "Schema" => Schema::new("test").export().to_string() }).unwrap());
    let mut file = b"netrole replay\n\0\x01\0\x01\0".to_vec();
    let mut packer = DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    for record in [schema].into_iter().chain(records) {
        packer.write_all(&record).and_then(|()| packer.flush()).unwrap();
        let packed = std::mem::take(packer.get_mut());
        let length = (packed.len() as u32).to_le_bytes();
        let [length_sum, sum] =
            [&length[..], &packed].map(|bytes| crc32fast::hash(bytes).to_le_bytes());
        file.extend([&length[..], &length_sum, &sum, &packed].concat());
    }
    Replay::from_bytes(file)
}

/// Fills the empty list that a record ends with.
fn stuffed(mut record: Vec<u8>, count: u32, byte: u8) -> Vec<u8> {
    assert_eq!(record.pop(), Some(0x80));
    [&record[..], &[0x9a], &count.to_be_bytes(), &vec![byte; count as usize]].concat()
}

fn packet(payload: usize, message: usize) -> Vec<u8> {
    let [payload, message] = [payload, message].map(|length| Value::Bytes(vec![0; length]));
    let packet = cbor!({
        "bytes" => 1, "sequence" => 1, "resolved" => 0, "horizon" => 0, "tick" => 1, "age" => 0,
        "payload" => payload, "skip" => 0, "messages" => [[message], [], []],
    });
    encoded(cbor!({ "Packet" => packet.unwrap() }).unwrap())
}

#[test]
fn crafted_replays_take_little_memory() {
    let call = cbor!({ "tick" => 1, "actor" => 4, "type_name" => "T", "bits" => 1, "action" => { "Call" => ["f", []] } });
    let call = encoded(cbor!({ "Event" => call.unwrap() }).unwrap());
    assert!(
        replay([stuffed(call.clone(), 1000, 0xf6), stuffed(packet(2048, 0), 1000, 0x40)]).is_ok()
    );
    for record in
        [stuffed(call, 8 << 20, 0xf6), stuffed(packet(0, 0), 8 << 20, 0x40), packet(2049, 0)]
    {
        assert!(matches!(replay([record]), Err(ReplayError::Damaged(_))));
    }

    let flood = (0..150).map(|_| packet(0, 1 << 20));
    let mut playback =
        replay(flood).unwrap().play(&Schema::new("test"), ClientConfig::default(), |_| ()).unwrap();
    playback.update(Duration::from_millis(16));
    assert!(HEAP.peak_usage() < 128 << 20, "{} MiB", HEAP.peak_usage() >> 20);
}
