//! A file's first block: the game's types. The names are in the file, so they must not change.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};

use crate::schema::{Descriptor, FieldOptions, bit, fields_of};
use crate::wire::{Node, Version};
use crate::world::{EntityTypes, RpcInfo, Schema};

/// Once unpacked. A schema's text has to fit the 1 MiB of a handshake to be of any use.
const MAX_HEADER_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    /// The text of the exported schema.
    pub(crate) schema: String,
    /// `None` if the file has the events that its packets meant.
    pub(crate) types: Option<Vec<TypeLayout>>,
    /// `None` if the game has only actors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) entities: Option<EntityLayout>,
}

/// All that is needed to decode what is sent about entities.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct EntityLayout {
    /// Each with whether predicted code may insert and remove it.
    pub(crate) components: Vec<(TypeLayout, bool)>,
    pub(crate) rpcs: Vec<RpcLayout>,
}

/// All that is needed to decode what is sent about one actor type.
#[derive(Serialize, Deserialize)]
pub(crate) struct TypeLayout {
    pub(crate) name: String,
    pub(crate) has_moves: bool,
    pub(crate) fields: Vec<FieldLayout>,
    pub(crate) rpcs: Vec<RpcLayout>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FieldLayout {
    pub(crate) name: String,
    pub(crate) nodes: Vec<Node>,
    #[serde(with = "serde_bytes")]
    pub(crate) default: Vec<u8>,
    conditional: bool,
    from_owner: bool,
    location: bool,
    velocity: bool,
    interpolate: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RpcLayout {
    pub(crate) name: String,
    /// Those of the arguments, and then of the result if it has one.
    pub(crate) nodes: Vec<Node>,
    pub(crate) has_result: bool,
}

impl FieldLayout {
    /// Those that change how an update is coded.
    pub(crate) fn options(&self) -> FieldOptions {
        let Self { from_owner, location, velocity, interpolate, .. } = *self;
        let condition = self.conditional.then_some("");
        FieldOptions {
            condition,
            from_owner,
            location,
            velocity,
            interpolate,
            ..FieldOptions::NONE
        }
    }
}

impl TypeLayout {
    fn of(name: &str, descriptor: &Descriptor, has_moves: bool, rpcs: Vec<RpcLayout>) -> Self {
        let fields = fields_of(descriptor.all).map(|field| {
            let (nodes, default) = &descriptor.encodings[field];
            let is = |mask: u128| mask & bit(field) != 0;
            FieldLayout {
                name: descriptor.names[field].clone(),
                nodes: nodes.clone(),
                default: default.clone(),
                conditional: is(descriptor.conditional),
                from_owner: is(descriptor.from_owner),
                location: is(descriptor.location),
                velocity: is(descriptor.velocity),
                interpolate: is(descriptor.interpolated),
            }
        });
        Self { name: name.to_owned(), has_moves, fields: fields.collect(), rpcs }
    }
}

impl RpcLayout {
    fn of(rpc: &RpcInfo, version: Version) -> Self {
        Self {
            name: rpc.name.to_owned(),
            nodes: rpc.shape(version).nodes,
            has_result: rpc.reply_timeout.is_some(),
        }
    }
}

impl EntityLayout {
    fn of(types: &EntityTypes) -> Self {
        let components = types.components().iter().map(|component| {
            let layout = TypeLayout::of(
                &component.name,
                component.codec.descriptor(),
                component.has_moves,
                Vec::new(),
            );
            (layout, component.is_predicted)
        });
        Self {
            components: components.collect(),
            rpcs: types.rpcs().iter().map(|rpc| RpcLayout::of(rpc, Version::NEWEST)).collect(),
        }
    }
}

impl Header {
    pub(super) fn of(schema: &Schema) -> Self {
        let types = schema.kinds().iter();
        let types = types.map(|kind| {
            let rpcs = kind.known_rpcs().map(|rpc| RpcLayout::of(rpc, kind.version()));
            TypeLayout::of(kind.name, kind.codec.descriptor(), kind.has_moves, rpcs.collect())
        });
        let entities = Some(schema.entities()).filter(|types| !types.components().is_empty());
        Self {
            schema: schema.export().to_string(),
            types: Some(types.collect()),
            entities: entities.map(EntityLayout::of),
        }
    }

    pub(super) fn pack(&self) -> io::Result<Vec<u8>> {
        let mut unpacked = Vec::new();
        ciborium::into_writer(self, &mut unpacked).map_err(io::Error::other)?;
        if unpacked.len() as u64 > MAX_HEADER_BYTES {
            return Err(io::Error::other("the description of the schema takes over 16 MiB"));
        }
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::default());
        io::copy(&mut &unpacked[..], &mut packer)?;
        packer.finish()
    }

    pub(super) fn unpack(packed: &[u8]) -> Option<Self> {
        let unpacker = io::BufReader::new(DeflateDecoder::new(packed).take(MAX_HEADER_BYTES));
        ciborium::from_reader(unpacker).ok()
    }
}
