//! Loads the examples' settings from a TOML file.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use netrole::{ClientConfig, ServerConfig};
use netrole_quic::QuicConfig;
use netrole_websocket::WebSocketConfig;
use toml::{Table, Value};

/// One table of the file for each.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// For `serve`.
    pub server: ServerConfig,
    /// For players and bots.
    pub client: ClientConfig,
    /// For both.
    pub quic: QuicConfig,
    /// For both.
    pub websocket: WebSocketConfig,
}

impl Settings {
    /// The game's own settings, with what the file says laid over them.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has an unknown key or a bad value.
    pub fn load(server: ServerConfig, path: Option<&Path>) -> Result<Self> {
        let own = Self { server, ..Self::default() };
        let Some(path) = path else { return Ok(own) };
        let read =
            || own.overlay(&std::fs::read_to_string(path).context("it must be a UTF-8 text file")?);
        read().with_context(|| format!("cannot load {path:?}"))
    }

    fn overlay(&self, text: &str) -> Result<Self> {
        // Read as it stands first, so that an error has its line. That quotes the file.
        toml::from_str::<Self>(text).map_err(|error| {
            anyhow!(error.to_string().replace(|c: char| c.is_control() && c != '\n', " "))
        })?;
        let mut all = Table::try_from(self)?;
        for (name, given) in toml::from_str::<Table>(text)? {
            if let (Some(Value::Table(own)), Value::Table(given)) = (all.get_mut(&name), given) {
                own.extend(given);
            }
        }
        Ok(all.try_into()?)
    }
}
