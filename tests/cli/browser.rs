//! Chromium, driven over WebDriver on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::Desk;

pub const ENTER: &str = "\u{e007}";
const SELECT_ALL_AND_DELETE: &str = "\u{e009}a\u{e000}\u{e003}";

pub struct Browser {
    driver: Child,
    session: String,
}

impl Browser {
    /// One whose pages are that many pixels wide.
    pub fn new(width: u32) -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("chromedriver is installed");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let mut browser = Self { driver, session: format!("http://127.0.0.1:{port}/session") };
        let chrome = json!({
            "args": ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"],
            "mobileEmulation": { "deviceMetrics": { "width": width, "height": 900, "touch": false, "mobile": false } },
        });
        let wanted = json!({ "goog:chromeOptions": chrome, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let request =
            ureq::post(format!("{}{path}", self.session)).config().proxy(None).http_status_as_error(false).build();
        let answer = request.send(body.to_string()).unwrap().body_mut().read_to_string().unwrap();
        let answer: Value = serde_json::from_str(&answer).unwrap();
        assert!(answer["value"]["error"].is_null(), "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].clone()
    }

    pub fn open(&self, desk: &Desk, page: &str) {
        self.load(&format!("file://{}/{page}", desk.0.path().display()));
    }

    /// Loads an address afresh, as if it were pasted into another window.
    pub fn load(&self, address: &str) {
        self.post("/url", json!({ "url": "about:blank" }));
        self.post("/url", json!({ "url": address }));
    }

    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The visible text of the elements that a CSS selector finds.
    pub fn text(&self, selector: &str) -> String {
        let texts =
            format!("[...document.querySelectorAll({})].map((node) => node.innerText).join('\\n')", json!(selector));
        self.eval(&texts).as_str().unwrap().to_owned()
    }

    fn element(&self, selector: &str) -> String {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element(selector)), json!({}));
        // `toggle` and `hashchange` come a moment after the click.
        self.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    }

    pub fn press(&self, selector: &str, keys: &str) {
        self.post(&format!("{}/value", self.element(selector)), json!({ "text": keys }));
    }

    /// Types over what a field holds.
    pub fn fill(&self, selector: &str, text: &str) {
        self.press(selector, &format!("{SELECT_ALL_AND_DELETE}{text}"));
    }

    pub fn console(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = ureq::delete(&self.session).config().proxy(None).build().call();
        _ = self.driver.kill();
        _ = self.driver.wait();
    }
}
