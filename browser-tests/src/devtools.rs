//! Steers one tab of Chromium through its DevTools protocol.

use std::net::TcpStream;

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use serde_json::{Value, json};
use tungstenite::WebSocket;
use tungstenite::stream::MaybeTlsStream;

use crate::browser::{Browser, Kind};
use crate::{TIMEOUT, web_folder};

pub struct Tab {
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    target: Value,
    session: Value,
    calls: u64,
    /// What the page has thrown and not caught.
    exceptions: Vec<String>,
    _browser: Browser,
}

impl Tab {
    /// `script` runs before the page's own.
    pub fn open(url: &str, script: &str) -> Result<Self> {
        let browser = Browser::open(Kind::Chromium, "about:blank")?;
        let (socket, _) = tungstenite::connect(browser.devtools_url()?)?;
        if let MaybeTlsStream::Plain(tcp) = socket.get_ref() {
            tcp.set_read_timeout(Some(TIMEOUT))?;
        }
        let (target, session) = (Value::Null, Value::Null);
        let mut tab =
            Self { socket, target, session, calls: 0, exceptions: Vec::new(), _browser: browser };
        tab.target =
            tab.call("Target.createTarget", json!({ "url": "about:blank" }))?["targetId"].take();
        let attach = json!({ "targetId": tab.target, "flatten": true });
        tab.session = tab.call("Target.attachToTarget", attach)?["sessionId"].take();
        tab.call("Page.enable", json!({}))?;
        tab.call("Runtime.enable", json!({}))?;
        tab.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": script }))?;
        tab.navigate(url)?;
        Ok(tab)
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if !method.starts_with("Target.") {
            request["sessionId"] = self.session.clone();
        }
        self.socket.send(request.to_string().into())?;
        loop {
            let mut message: Value = serde_json::from_str(self.socket.read()?.to_text()?)?;
            if message["method"] == "Runtime.exceptionThrown" {
                self.exceptions
                    .push(message["params"]["exceptionDetails"]["exception"].to_string());
            }
            if message["id"] == self.calls {
                return match message.get("error") {
                    Some(error) => bail!("{method}: {error}"),
                    None => Ok(message["result"].take()),
                };
            }
        }
    }

    pub fn navigate(&mut self, url: &str) -> Result<()> {
        self.call("Page.navigate", json!({ "url": url })).map(drop)
    }

    /// Null if the expression throws. It fails if the page itself has thrown anything.
    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let params = json!({ "expression": expression, "returnByValue": true });
        let mut result = self.call("Runtime.evaluate", params)?;
        if let Some(exception) = self.exceptions.first() {
            bail!("the page threw {exception}");
        }
        Ok(result["result"]["value"].take())
    }

    /// `code` is such as `KeyW`.
    pub fn set_key(&mut self, code: &str, is_down: bool) -> Result<()> {
        let kind = if is_down { "rawKeyDown" } else { "keyUp" };
        self.call("Input.dispatchKeyEvent", json!({ "type": kind, "code": code })).map(drop)
    }

    pub fn set_left_button(&mut self, is_down: bool) -> Result<()> {
        let kind = if is_down { "mousePressed" } else { "mouseReleased" };
        let event = json!({ "type": kind, "x": 500, "y": 250, "button": "left", "clickCount": 1 });
        self.call("Input.dispatchMouseEvent", event).map(drop)
    }

    /// Puts another tab in front.
    pub fn hide(&mut self) -> Result<()> {
        self.call("Target.createTarget", json!({ "url": "about:blank" })).map(drop)
    }

    pub fn show(&mut self) -> Result<()> {
        self.call("Target.activateTarget", json!({ "targetId": self.target })).map(drop)
    }

    pub fn set_frozen(&mut self, is_frozen: bool) -> Result<()> {
        let state = if is_frozen { "frozen" } else { "active" };
        self.call("Page.setWebLifecycleState", json!({ "state": state })).map(drop)
    }

    pub fn close(&mut self) -> Result<()> {
        self.call("Target.closeTarget", json!({ "targetId": self.target })).map(drop)
    }

    /// Leaves a picture in `target/web/screenshots`.
    pub fn screenshot(&mut self, name: &str) -> Result<()> {
        let answer = self.call("Page.captureScreenshot", json!({}))?;
        let png = BASE64_STANDARD.decode(answer["data"].as_str().context("no picture")?)?;
        let folder = web_folder().join("screenshots");
        std::fs::create_dir_all(&folder)?;
        Ok(std::fs::write(folder.join(format!("{name}.png")), png)?)
    }
}
