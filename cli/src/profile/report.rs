//! Adds a replay up. Every name in the result is escaped, and so safe to print.

use std::collections::{BTreeMap, HashSet};

use netrole::insight::{Action, Cost, Profile, TypeProfile};
use netrole::replay::{Entry, Replay, ReplayError};

/// The most columns in the chart.
const MAX_SLICES: usize = 120;
/// The bits of the packets that are in no type.
pub const OVERHEAD: &str = "headers, acks and handles";

#[derive(Clone, Copy, PartialEq)]
pub enum PartKind {
    Field,
    Rpc,
    /// What says which fields an update has, and the ids and roles in a spawn.
    Framing,
}

/// A line under a type.
pub struct Part {
    pub kind: PartKind,
    /// As it follows the type's: `.health`, `::fire`.
    pub name: String,
    /// What the schema says of it.
    pub shape: String,
    pub count: u64,
    pub bits: f64,
}

pub struct TypeReport {
    pub name: String,
    pub bits: f64,
    pub spawn_bits: f64,
    /// How many actors there were, and how often one came back after a close.
    pub actors: usize,
    pub returns: u64,
    /// The largest first.
    pub parts: Vec<Part>,
    /// The bits in each slice of time.
    pub slices: Vec<f64>,
}

pub struct Report {
    pub game: String,
    pub seconds: f64,
    pub packets: u64,
    pub bits: f64,
    /// The largest first.
    pub types: Vec<TypeReport>,
    /// The fields that no spawn or update had, and whether each has a condition.
    pub silent: Vec<(String, bool)>,
    pub slice_seconds: f64,
    /// The bits of the packets in each slice of time.
    pub slices: Vec<f64>,
}

#[derive(Default)]
struct Census {
    seen: HashSet<netrole::AnyId>,
    closed: HashSet<netrole::AnyId>,
    returns: u64,
    slices: Vec<f64>,
}

fn escaped(text: &str) -> String {
    text.escape_debug().to_string()
}

/// What the schema calls a type's field or RPC. An entity's fields are there under their components' names alone.
fn schema_name(
    owner: &str,
    separator: &str,
    member: &str,
    shapes: &BTreeMap<&str, &str>,
) -> String {
    let whole = format!("{owner}{separator}{member}");
    if shapes.contains_key(&*whole) { whole } else { member.to_owned() }
}

fn parts(name: &str, profile: &TypeProfile, shapes: &BTreeMap<&str, &str>) -> Vec<Part> {
    let part = |kind, separator: &str, (member, cost): (&String, &Cost)| Part {
        kind,
        name: escaped(&format!("{separator}{member}")),
        shape: escaped(shapes.get(&*schema_name(name, separator, member, shapes)).unwrap_or(&"")),
        count: cost.count,
        bits: cost.bits as f64,
    };
    let mut parts: Vec<_> =
        profile.fields.iter().map(|field| part(PartKind::Field, ".", field)).collect();
    let in_fields: f64 = parts.iter().map(|part| part.bits).sum();
    let bits = (profile.spawns.bits as f64 + profile.updates.bits as f64 - in_fields).max(0.0);
    let count = profile.spawns.count + profile.updates.count;
    parts.extend((count > 0).then(|| Part {
        kind: PartKind::Framing,
        name: " (masks, ids)".to_owned(),
        shape: String::new(),
        count,
        bits,
    }));
    parts.extend(profile.rpcs.iter().map(|rpc| part(PartKind::Rpc, "::", rpc)));
    parts.sort_by(|a, b| b.bits.total_cmp(&a.bits));
    parts
}

impl Report {
    pub fn of(replay: &Replay) -> Result<Self, ReplayError> {
        let seconds = replay.duration().as_secs_f64().max(0.001);
        let slice_seconds = (seconds / MAX_SLICES as f64).max(0.25);
        let mut slices = vec![0.0; (seconds / slice_seconds).ceil() as usize];
        let (mut profile, mut censuses, mut packets) =
            (Profile::default(), BTreeMap::<_, Census>::new(), 0);
        for entry in replay.try_entries() {
            let (time, entry) = entry?;
            let slice = ((time.as_secs_f64() / slice_seconds) as usize).min(slices.len() - 1);
            match entry {
                Entry::Packet(bytes) => {
                    (packets, slices[slice]) = (packets + 1, slices[slice] + f64::from(bytes) * 8.0)
                }
                Entry::Event(event) => {
                    profile.add(&event);
                    let census = censuses.entry(event.type_name).or_default();
                    census.slices.resize(slices.len(), 0.0);
                    census.slices[slice] += event.bits as f64;
                    census.seen.insert(event.actor);
                    match event.action {
                        Action::Close => drop(census.closed.insert(event.actor)),
                        Action::Spawn(_) => {
                            census.returns += u64::from(census.closed.remove(&event.actor))
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        let shapes: BTreeMap<_, _> = replay.schema().iter().collect();
        let types =
            profile.types.iter().zip(censuses.into_values()).map(|((name, profile), census)| {
                TypeReport {
                    name: escaped(name),
                    bits: profile.bits() as f64,
                    spawn_bits: profile.spawns.bits as f64,
                    actors: census.seen.len(),
                    returns: census.returns,
                    parts: parts(name, profile, &shapes),
                    slices: census.slices,
                }
            });
        let mut types: Vec<_> = types.collect();
        types.sort_by(|a, b| b.bits.total_cmp(&a.bits));
        let mut sent = HashSet::new();
        for (name, profile) in &profile.types {
            sent.extend(profile.fields.keys().map(|field| schema_name(name, ".", field, &shapes)));
        }
        let silent =
            replay.schema().iter().filter(|(name, _)| name.contains('.') && !sent.contains(*name));
        let silent =
            silent.map(|(name, shape)| (escaped(name), shape.contains(", conditional"))).collect();
        let game = escaped(shapes.get("game").unwrap_or(&""));
        Ok(Self {
            game,
            seconds,
            packets,
            bits: slices.iter().sum(),
            types,
            silent,
            slice_seconds,
            slices,
        })
    }

    pub fn overhead_bits(&self) -> f64 {
        (self.bits - self.types.iter().map(|kind| kind.bits).sum::<f64>()).max(0.0)
    }

    pub fn percent(&self, bits: f64) -> f64 {
        100.0 * bits / self.bits.max(1.0)
    }

    pub fn bytes_per_second(&self, bits: f64) -> f64 {
        bits / 8.0 / self.seconds
    }

    pub fn headline(&self) -> String {
        let (Self { game, seconds, packets, bits, .. }, rate) =
            (self, self.bytes_per_second(self.bits));
        format!(
            "{game}: {:.0} bytes in {packets} packets over {seconds:.1} s, {rate:.0} B/s",
            bits / 8.0
        )
    }

    pub fn silent_fields(&self) -> Option<String> {
        let names = self.silent.iter().map(|(name, has_condition)| {
            format!("{name}{}", if *has_condition { " (has a condition)" } else { "" })
        });
        (!self.silent.is_empty()).then(|| names.collect::<Vec<_>>().join(", "))
    }
}

impl Part {
    pub fn bits_each(&self) -> f64 {
        self.bits / self.count.max(1) as f64
    }
}
