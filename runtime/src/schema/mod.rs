//! What an actor type is made of, as data: its fields, their conditions and its settings.

mod codec;
mod export;
mod field;
mod field_set;
mod id;
mod layout;
mod mask;
mod role;
mod settings;
mod typed;
mod vector;

pub use export::{ExportedSchema, ParseSchemaError, SchemaDifference};
pub use field::{Conversions, FieldOptions, field, is_vector};
pub use field_set::{FieldSet, Pair, embedded};
pub use id::{AnyId, ClientId, Id};
pub use role::{Net, NetMode, Role};
pub use settings::Settings;
pub use vector::Vector;

pub(crate) use codec::{Baseline, Baselines, Codec, Erased};
pub(crate) use field_set::Boxed;
pub(crate) use id::{MAX_PREDICTED_SPAWNS, Origin};
pub(crate) use layout::{Layout, fingerprint};
pub(crate) use mask::{FieldMask, MAX_FIELDS, bit, fields_of, read_subset, write_subset};
pub(crate) use typed::new_codec;
pub(crate) use vector::{Motion, Point, distance_squared, moved};
