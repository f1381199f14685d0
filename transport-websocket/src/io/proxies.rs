//! Finds the client behind trusted proxies.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use netrole::{Cause, Disconnect};
use tokio_tungstenite::tungstenite::http::HeaderMap;

use crate::Error;

pub(super) struct Proxies(Vec<IpNet>);

impl Proxies {
    pub(super) fn new(trusted: &[String]) -> Result<Self, Error> {
        let parse = |text: &String| {
            let single = text.trim().parse().map(|address: IpAddr| address.to_canonical().into());
            single.or_else(|_| text.trim().parse()).map_err(|_| Error::Proxy(text.clone()))
        };
        trusted.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address.to_canonical()))
    }

    /// Each proxy appends the address that it saw, so the list is read from the end, and only for as
    /// long as the writer is trusted. The rest is the client's own text.
    pub(super) fn client(
        &self,
        peer: SocketAddr,
        headers: &HeaderMap,
    ) -> Result<SocketAddr, Disconnect> {
        let lines = headers.get_all("x-forwarded-for").into_iter().rev();
        let mut entries = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        let mut client = peer;
        while self.contains(client.ip())
            && let Some(entry) = entries.next()
        {
            client = parse_entry(entry).ok_or_else(|| {
                Disconnect::new(Cause::Refused, "the proxy's `X-Forwarded-For` has no address")
            })?;
        }
        Ok(client)
    }
}

/// Some proxies add the port.
fn parse_entry(entry: &[u8]) -> Option<SocketAddr> {
    let text = str::from_utf8(entry).ok()?.trim();
    text.parse().or_else(|_| text.parse().map(|address| SocketAddr::new(address, 0))).ok()
}
