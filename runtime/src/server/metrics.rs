//! Publishes a server's totals through the `metrics` facade.

use std::time::{Duration, Instant};

use metrics::{Counter, Histogram, Label, Unit, counter, gauge, histogram};

use super::{Server, Totals};

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Publisher {
    server: Label,
    ticks: Counter,
    tick_time: Histogram,
    /// Since the totals were last published.
    age: Duration,
}

fn describe() {
    use metrics::{describe_counter, describe_gauge, describe_histogram};
    describe_histogram!(
        "netrole_tick_seconds",
        Unit::Seconds,
        "An update's time, for each tick in it"
    );
    describe_counter!("netrole_ticks_total", "Fixed ticks");
    describe_gauge!("netrole_clients", "Admitted clients");
    describe_gauge!("netrole_interrupted_clients", "Clients that may resume");
    describe_gauge!("netrole_pending_logins", "Connections that have yet to be admitted");
    describe_gauge!("netrole_actors", "Actors in the world");
    describe_gauge!("netrole_backlog_bytes", Unit::Bytes, "Reliable data that is not acknowledged");
    describe_counter!("netrole_sent_bytes_total", Unit::Bytes, "Bytes to clients");
    describe_counter!("netrole_received_bytes_total", Unit::Bytes, "Bytes from clients");
    describe_counter!("netrole_joins_total", "Clients that were admitted");
    describe_counter!("netrole_refusals_total", "Connections that were not admitted");
    describe_counter!("netrole_departures_total", "Admitted clients that have gone");
    describe_counter!("netrole_refused_calls_total", "RPCs, moves and writes that were not run");
}

impl Publisher {
    fn publish(&self, totals: &Totals) {
        let labels =
            |other: Option<Label>| Vec::from_iter([self.server.clone()].into_iter().chain(other));
        for (name, value) in [
            ("netrole_clients", totals.clients),
            ("netrole_interrupted_clients", totals.interrupted),
            ("netrole_pending_logins", totals.pending),
            ("netrole_actors", totals.actors),
            ("netrole_backlog_bytes", totals.backlog_bytes),
        ] {
            gauge!(name, labels(None)).set(value as f64);
        }
        let reason = |reason: &'static str| Some(Label::new("reason", reason));
        for (name, label, count) in [
            ("netrole_sent_bytes_total", None, totals.bytes_sent),
            ("netrole_received_bytes_total", None, totals.bytes_received),
            ("netrole_joins_total", None, totals.joins),
            ("netrole_refused_calls_total", reason("unauthorised"), totals.unauthorised),
            ("netrole_refused_calls_total", reason("rejected"), totals.rejected),
            ("netrole_refused_calls_total", reason("move"), totals.moves_refused),
        ] {
            counter!(name, labels(label)).absolute(count);
        }
        for (name, counts) in [
            ("netrole_refusals_total", &totals.refusals),
            ("netrole_departures_total", &totals.departures),
        ] {
            for (cause, count) in counts {
                counter!(name, labels(Some(Label::new("cause", format!("{cause:?}")))))
                    .absolute(*count);
            }
        }
    }
}

impl Server {
    /// From now on, gives the time of each tick to the recorder of the `metrics` crate, and [`Self::totals`] once a
    /// second. Each metric has `name` as its label `server`. Install the recorder first.
    ///
    /// It reads the system's clock, which wasm in a browser lacks.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// let prometheus = metrics_exporter_prometheus::PrometheusBuilder::new().install_recorder()?;
    /// let mut server = Server::new(&Schema::new("game"), ServerConfig::default());
    /// server.publish_metrics("eu-1");
    /// server.update(std::time::Duration::from_secs(1));
    /// assert!(prometheus.render().contains(r#"netrole_ticks_total{server="eu-1"} 30"#));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias("prometheus", "telemetry"))]
    pub fn publish_metrics(&mut self, name: impl Into<String>) {
        describe();
        let server = Label::new("server", name.into());
        let ticks = counter!("netrole_ticks_total", vec![server.clone()]);
        let tick_time = histogram!("netrole_tick_seconds", vec![server.clone()]);
        self.publisher = Some(Publisher { server, ticks, tick_time, age: INTERVAL });
    }

    /// Runs one `update` of `dt`, and publishes what is due.
    pub(super) fn measure(&mut self, dt: Duration, update: impl FnOnce(&mut Self)) {
        let (start, first_tick) = (self.publisher.as_ref().map(|_| Instant::now()), self.tick());
        update(self);
        let Some((start, mut publisher)) =
            start.and_then(|start| Some((start, self.publisher.take()?)))
        else {
            return;
        };
        let ticks = self.tick() - first_tick;
        if ticks > 0 {
            publisher.ticks.increment(ticks);
            publisher
                .tick_time
                .record_many(start.elapsed().as_secs_f64() / ticks as f64, ticks as usize);
        }
        publisher.age = publisher.age.saturating_add(dt);
        if publisher.age >= INTERVAL {
            publisher.age = Duration::ZERO;
            publisher.publish(&self.totals());
        }
        self.publisher = Some(publisher);
    }
}
