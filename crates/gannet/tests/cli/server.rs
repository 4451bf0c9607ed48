//! A running `gannet serve`, and a client for it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::sandbox::{Running, Sandbox};

pub struct Server {
    pub process: Running,
    pub address: String,
    agent: ureq::Agent,
}

impl Server {
    /// `options` start with a space, if there are any.
    pub fn start(sandbox: &Sandbox, options: &str) -> Self {
        let line = format!("serve --listen 127.0.0.1:0 --corrections corrections.jsonl{options}");
        let process = Running::start(&mut sandbox.command(&line));
        let address = process.note().strip_prefix("listening on http://").unwrap().to_owned();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { process, address, agent }
    }

    /// The status and the body; an error if the service is gone.
    pub fn try_post(&self, path: &str, body: &[u8]) -> Result<(u16, Value), ureq::Error> {
        let mut response = self.agent.post(format!("http://{}{path}", self.address)).send(body)?;
        Ok((response.status().as_u16(), serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap()))
    }

    pub fn post(&self, path: &str, body: impl ToString) -> (u16, Value) {
        self.try_post(path, body.to_string().as_bytes()).unwrap()
    }

    pub fn get(&self, path: &str) -> String {
        let mut response = self.agent.get(format!("http://{}{path}", self.address)).call().unwrap();
        assert_eq!(response.status(), 200, "{path}");
        response.body_mut().read_to_string().unwrap()
    }

    /// A connection on which `text` has been sent.
    pub fn send(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// The status of a request that is written by hand. Each of `headers` ends in a line break.
    pub fn status(&self, request: &str, headers: &str, body: &str) -> u16 {
        let host =
            if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        status(self.send(&format!(
            "{request} HTTP/1.1\r\n{host}{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        )))
    }
}

pub fn status(mut stream: impl Read) -> u16 {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}
