//! Which web pages may connect.

use http::{HeaderMap, Uri, header};
use netrole::{Cause, Disconnect};

/// The origins that a listener allows, as browsers write them. `None` allows any.
#[derive(Clone, Debug)]
pub struct Origins(Option<Vec<String>>);

/// In lower case, and without a final slash or the scheme's own port.
fn normalise(origin: &str) -> Option<String> {
    let uri: Uri = origin.trim().to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
    if uri.path_and_query().is_some_and(|path| path != "/") || authority.contains(['@', '*']) {
        return None;
    }
    let default_port = match scheme {
        "http" => ":80",
        "https" => ":443",
        // That is the server's URL, and not the page's.
        "ws" | "wss" => return None,
        _ => "",
    };
    Some(format!("{scheme}://{}", authority.strip_suffix(default_port).unwrap_or(authority)))
}

impl Origins {
    /// Fails with the first text that is not an origin.
    pub fn new(allowed: Option<&[String]>) -> Result<Self, String> {
        let all = |texts: &[String]| {
            texts.iter().map(|text| normalise(text).ok_or_else(|| text.clone())).collect()
        };
        allowed.map(all).transpose().map(Self)
    }

    /// A request without an origin is not a browser's, and passes: a program can claim any.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), Disconnect> {
        let (Some(allowed), Some(origin)) = (&self.0, headers.get(header::ORIGIN)) else {
            return Ok(());
        };
        if allowed.iter().any(|allowed| origin == allowed) {
            return Ok(());
        }
        let origin = String::from_utf8_lossy(origin.as_bytes());
        Err(Disconnect::new(Cause::Refused, format!("pages from {origin} may not connect")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_may_be_written_as_an_address_bar_shows_it() {
        for (written, origin) in [
            (" HTTPS://Example.org:443/", "https://example.org"),
            ("http://example.org:443", "http://example.org:443"),
            ("http://[::1]:80", "http://[::1]"),
            ("tauri://localhost", "tauri://localhost"),
        ] {
            assert_eq!(normalise(written).as_deref(), Some(origin));
        }
        for bad in [
            "",
            "*",
            "wss://example.org",
            "example.org",
            "https://*.example.org",
            "https://example.org/play",
        ] {
            assert_eq!(normalise(bad), None, "{bad}");
        }
    }
}
