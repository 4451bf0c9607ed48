//! Small servers on loopback, which note what they are asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Server {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Runs `serve` on each connection to a free port of `host`.
    pub fn tcp(host: &str, serve: impl Fn(&Self, TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let shared = Arc::new((server.clone(), serve));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || shared.1(&shared.0, stream));
            }
        });
        server
    }

    /// `respond` gets the request's target and writes the whole reply.
    pub fn http(respond: impl Fn(&str, &mut dyn Write) + Send + Sync + 'static) -> Self {
        Self::tcp("127.0.0.1", move |server, stream| server.answer(stream, &respond))
    }

    pub fn answer(&self, mut stream: impl Read + Write, respond: &dyn Fn(&str, &mut dyn Write)) {
        let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
        let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        if let Some(target) = head.split(' ').nth(1) {
            self.requests.lock().unwrap().push(head.clone());
            respond(target, &mut stream);
        }
    }

    pub fn whois(respond: impl Fn(&str, &mut dyn Write) + Send + Sync + 'static) -> Self {
        Self::tcp("127.0.0.1", move |server, mut stream| {
            let query = BufReader::new(&stream).lines().next().unwrap().unwrap();
            server.requests.lock().unwrap().push(query.clone());
            respond(&query, &mut stream);
        })
    }

    /// A resolver that has an address record for every name, and no others. `resolve` gives the
    /// address, or a response code, or nothing to stay silent.
    pub fn dns(resolve: impl Fn(&str) -> Option<Result<Ipv4Addr, u8>> + Send + 'static) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let server = Self { address: socket.local_addr().unwrap(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            let mut query = [0; 1500];
            while let Ok((_, peer)) = socket.recv_from(&mut query) {
                let (mut labels, mut end) = (Vec::new(), 12);
                while let length @ 1.. = usize::from(query[end]) {
                    labels.push(String::from_utf8_lossy(&query[end + 1..][..length]));
                    end += length + 1;
                }
                let (name, wants_address) = (labels.join("."), query[end + 2] == 1);
                requests.lock().unwrap().push(name.clone());
                let Some(outcome) = resolve(&name) else { continue };
                let address = outcome.ok().filter(|_| wants_address);
                let header =
                    [0x81, 0x80 | outcome.err().unwrap_or(0), 0, 1, 0, address.is_some().into(), 0, 0, 0, 0];
                let record = address
                    .map(|address| [&b"\xc0\x0c\0\x01\0\x01\0\0\0\0\0\x04"[..], &address.octets()].concat());
                let reply = [&query[..2], &header, &query[12..end + 5], &record.unwrap_or_default()].concat();
                socket.send_to(&reply, peer).unwrap();
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }
}

/// Writes a reply. `head` is the status, then any header lines.
pub fn reply(out: &mut dyn Write, head: &str, body: impl AsRef<[u8]>) {
    let body = body.as_ref();
    let head = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    // The client may rightly have hung up.
    let _ = out.write_all(&[head.as_bytes(), body].concat());
}

pub fn redirect(out: &mut dyn Write, to: &str) {
    reply(out, &format!("302 Found\r\nSet-Cookie: seen=1\r\nLocation: {to}"), "");
}

/// An RDAP record of a domain registered `age` days ago, with `left` days to run.
pub fn rdap_record(age: i64, left: i64) -> String {
    let day = |offset| (chrono::Utc::now() + chrono::TimeDelta::days(offset)).to_rfc3339();
    let card = serde_json::json!([
        "vcard",
        [["version", {}, "text", "4.0"], ["fn", {}, "text", "Example Registrar"]]
    ]);
    let record = serde_json::json!({
        "objectClassName": "domain",
        "entities": [{"roles": ["technical"], "handle": "T-1"}, {"roles": ["registrar"], "vcardArray": card}],
        "events": [
            {"eventAction": "last changed", "eventDate": day(0)},
            {"eventAction": "registration", "eventDate": day(-age)},
            {"eventAction": "expiration", "eventDate": day(left)},
        ],
    });
    record.to_string()
}
