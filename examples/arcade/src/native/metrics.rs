//! Serves the process's metrics to Prometheus.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use metrics_exporter_prometheus::PrometheusBuilder;
use tiny_http::{Response, Server};

/// Tick times pile up in the recorder until they are summarised, also if nobody asks for them.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Installs the recorder, and answers any HTTP request with its text. Returns where it listens.
pub fn serve(address: SocketAddr) -> Result<SocketAddr> {
    let http = Server::http(address)
        .map_err(|error| anyhow!("cannot serve metrics on {address}: {error}"))?;
    let address = http.server_addr().to_ip().context("it listens on TCP")?;
    let recorder = PrometheusBuilder::new().install_recorder()?;
    std::thread::spawn(move || {
        while let Ok(request) = http.recv_timeout(UPKEEP_INTERVAL) {
            recorder.run_upkeep();
            if let Some(request) = request {
                _ = request.respond(Response::from_string(recorder.render()));
            }
        }
    });
    Ok(address)
}
