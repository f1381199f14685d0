//! The network's figures among Bevy's diagnostics.

use bevy_app::prelude::*;
use bevy_diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use foldhash::HashMap;
use netrole::{ClientId, LinkStats};

use crate::client::NetClient;
use crate::server::NetServer;

/// Measures the network for Bevy's `DiagnosticsStore`. A server's times and loss are the means of its clients', and its
/// bytes are their sums.
///
/// ```
/// # use bevy::prelude::*;
/// use bevy::diagnostic::LogDiagnosticsPlugin;
/// use netrole_bevy::NetDiagnosticsPlugin;
///
/// App::new().add_plugins((NetDiagnosticsPlugin::default(), LogDiagnosticsPlugin::default()));
/// ```
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct NetDiagnosticsPlugin;

impl NetDiagnosticsPlugin {
    /// The round trip, in milliseconds.
    pub const PING: DiagnosticPath = DiagnosticPath::const_new("netrole/ping");
    /// How much that varies, in milliseconds.
    pub const JITTER: DiagnosticPath = DiagnosticPath::const_new("netrole/jitter");
    /// The packets that are lost, in percent.
    pub const LOSS: DiagnosticPath = DiagnosticPath::const_new("netrole/loss");
    /// Bytes a second, without the driver's headers.
    pub const SENT: DiagnosticPath = DiagnosticPath::const_new("netrole/sent");
    /// The same in the other direction.
    pub const RECEIVED: DiagnosticPath = DiagnosticPath::const_new("netrole/received");
    /// On a server, its clients.
    pub const CLIENTS: DiagnosticPath = DiagnosticPath::const_new("netrole/clients");
    /// On a client, the ticks that run again in a second.
    pub const REPLAYED_TICKS: DiagnosticPath = DiagnosticPath::const_new("netrole/replayed_ticks");
}

impl Plugin for NetDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        let all = [
            (Self::PING, " ms"),
            (Self::JITTER, " ms"),
            (Self::LOSS, "%"),
            (Self::SENT, " B/s"),
            (Self::RECEIVED, " B/s"),
            (Self::CLIENTS, ""),
            (Self::REPLAYED_TICKS, "/s"),
        ];
        for (path, suffix) in all {
            app.register_diagnostic(Diagnostic::new(path).with_suffix(suffix));
        }
        app.add_systems(Last, measure);
    }
}

/// The running totals at the last frame.
#[derive(Default)]
struct Totals {
    /// By client, or under `None` on a client.
    links: HashMap<Option<ClientId>, LinkStats>,
    replayed_ticks: u64,
}

fn measure(
    mut diagnostics: Diagnostics,
    (server, client): (Option<Res<NetServer>>, Option<Res<NetClient>>),
    time: Res<Time<Real>>,
    mut last: Local<Totals>,
) {
    let seconds = time.delta_secs_f64();
    if seconds == 0.0 {
        return;
    }
    let mut links = HashMap::default();
    if let Some(server) = server {
        links.extend(server.clients().filter_map(|id| Some((Some(id), server.stats(id)?.link))));
        diagnostics.add_measurement(&NetDiagnosticsPlugin::CLIENTS, || links.len() as f64);
    }
    if let Some(client) = client.filter(|client| client.is_connected()) {
        links.insert(None, client.stats());
        let total = client.prediction_stats().replayed_ticks;
        let replayed = total.saturating_sub(std::mem::replace(&mut last.replayed_ticks, total));
        diagnostics
            .add_measurement(&NetDiagnosticsPlugin::REPLAYED_TICKS, || replayed as f64 / seconds);
    }
    if !links.is_empty() {
        let mean =
            |of: fn(&LinkStats) -> f64| links.values().map(of).sum::<f64>() / links.len() as f64;
        let rate = |of: fn(&LinkStats) -> u64| {
            let growth = links
                .iter()
                .map(|(id, now)| of(now).saturating_sub(last.links.get(id).map_or(0, of)));
            growth.sum::<u64>() as f64 / seconds
        };
        diagnostics.add_measurement(&NetDiagnosticsPlugin::PING, || {
            mean(|it| it.ping.as_secs_f64() * 1e3)
        });
        diagnostics.add_measurement(&NetDiagnosticsPlugin::JITTER, || {
            mean(|it| it.jitter.as_secs_f64() * 1e3)
        });
        diagnostics
            .add_measurement(&NetDiagnosticsPlugin::LOSS, || mean(|it| f64::from(it.loss) * 100.0));
        diagnostics.add_measurement(&NetDiagnosticsPlugin::SENT, || rate(|it| it.bytes_sent));
        diagnostics
            .add_measurement(&NetDiagnosticsPlugin::RECEIVED, || rate(|it| it.bytes_received));
    }
    last.links = links;
}
