//! `download`: a large file over real QUIC beside a busy game.

use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use netrole::{Download, ServerConfig};
use netrole_quic::QuicConfig;

use super::relayed::watch;
use super::{Ages, schema, server};
use crate::relay::Way;
use crate::relayed::Relayed;
use crate::usage::resident_megabytes;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file's size.
    #[arg(long, value_name = "N", default_value_t = 100)]
    megabytes: u32,
    /// The link's capacity, in kB/s. Its round trip is 100 ms.
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u32).range(100..=1_000_000))]
    link: u32,
    /// The share of packets that are lost, each way.
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = crate::arguments::chance)]
    loss: f64,
}

/// Bytes that can be checked without being kept.
struct Pattern(u64);

impl Read for Pattern {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        for byte in &mut *buffer {
            (*byte, self.0) =
                ((self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8, self.0 + 1);
        }
        Ok(buffer.len())
    }
}

pub fn run(&Arguments { megabytes, link, loss }: &Arguments) -> Result<String> {
    let way = Way {
        delay: Duration::from_millis(50),
        loss: loss as f32,
        bytes_per_second: Some(link * 1000),
        ..Way::default()
    };
    let mut game =
        Relayed::new(&schema(), server(ServerConfig::default()), &QuicConfig::default(), way)?;
    game.run_for(Duration::from_secs(1))?;
    let (before, ..) = watch(&mut game, Duration::from_secs(2), f64::MAX)?;

    let (client, size) =
        (game.client.id().context("the client has no id")?, u64::from(megabytes) * 1_000_000);
    let transfer = game.server.send_file(client, "level", size, Pattern(0))?;
    let (start, memory, mut most_memory) =
        (Instant::now(), resident_megabytes().unwrap_or(f64::NAN), 0.0f64);
    let (mut during, mut expected, mut download) = (Ages::default(), Pattern(0), None::<Download>);
    while transfer.outcome().is_none() {
        game.frame()?;
        during.note(game.server.server_time(), &game.client);
        download = download.or(game.client.drain_downloads().next());
        while let Some(chunk) = download.as_mut().and_then(Download::next_chunk) {
            let mut right = vec![0; chunk.len()];
            expected.read_exact(&mut right)?;
            ensure!(chunk == right, "the file is damaged");
        }
        let own = (during.0.len() * size_of::<f64>()) as f64 / 1e6;
        most_memory = most_memory.max(resident_megabytes().unwrap_or(f64::NAN) - memory - own);
    }
    ensure!(expected.0 == size, "the file did not arrive whole: {:?}", transfer.outcome());
    let seconds = start.elapsed().as_secs_f64();
    Ok(format!(
        "{megabytes} MB in {seconds:.1} s, {:.0}% of the link, with {most_memory:.0} MB more memory for both ends\nage in ms{}\nbefore   {}\nmeanwhile{}\n",
        size as f64 / seconds / f64::from(link) / 10.0,
        Ages::HEADING,
        before.columns(),
        during.columns(),
    ))
}
