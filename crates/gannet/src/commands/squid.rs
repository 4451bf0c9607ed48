//! Squid's external ACL protocol: one line in, one line out.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Write};

use anyhow::Result;
use clap::Args;
use gannet_core::{Row, Scanner, Verdict};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};

use crate::live::Live;
use crate::models::ModelFiles;

/// Squid refuses URLs of more than 8 KiB.
const LONGEST_LINE: usize = 1 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b':');

#[derive(Args)]
#[command(after_help = "In squid.conf:\n  \
    external_acl_type gannet concurrency=100 children-max=1 queue-size=10000 ttl=60 %#>ru /usr/local/bin/gannet squid\n  \
    acl malicious external gannet\n  \
    http_access deny malicious\n\n\
    It answers OK for a malicious URL or host, ERR for a benign one, and BH for a line that names neither.")]
pub struct Squid {
    #[command(flatten)]
    models: ModelFiles,
}

struct Question {
    channel: Option<String>,
    url: Result<String, &'static str>,
}

impl Question {
    /// `[channel] URL [anything]`. No URL is a number, so a number is a channel.
    fn read(line: &[u8]) -> Self {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).peekable();
        let channel = words.next_if(|word| word.iter().all(u8::is_ascii_digit));
        let url = match words.next() {
            _ if line.len() > LONGEST_LINE => Err("the line is longer than the limit of 1 MiB"),
            None | Some(b"-") => Err("the line has no URL"),
            Some(word) => Ok(as_url(&unescaped(word))),
        };
        Self { channel: channel.map(|digits| String::from_utf8_lossy(digits).into_owned()), url }
    }
}

/// Undoes the escapes that Squid makes, and no others. That is exact for `%#>ru`. With `%URI`, which
/// leaves the URL's own escapes as they are, it keeps `%2F` and its like from gaining a meaning.
fn unescaped(word: &[u8]) -> String {
    let mut pieces = word.split(|&byte| byte == b'%');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let escape = [b"%", &piece[..piece.len().min(2)]].concat();
        match &*Cow::from(percent_decode(&escape)) {
            &[byte]
                if escape.len() == 3
                    && !byte.is_ascii_alphanumeric()
                    && !b"-_.!$&()*+,/:;=?@".contains(&byte) =>
            {
                bytes.extend([byte].iter().chain(&piece[2..]))
            }
            _ => bytes.extend(b"%".iter().chain(piece)),
        }
    }
    String::from_utf8_lossy_owned(bytes)
}

/// A tunnel is named by `host:port`, where the host may be a single word.
fn as_url(target: &str) -> String {
    let is_tunnel =
        !target.contains('/') && target.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if is_tunnel { format!("https://{target}") } else { target.to_owned() }
}

fn answer(row: &Row) -> String {
    let token = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
    match row.verdict {
        Verdict::Benign => "ERR".into(),
        Verdict::Invalid => format!("BH message={}", token(row.error.as_deref().unwrap_or_default())),
        Verdict::Malicious => {
            let reason = row.evidence().first().map_or("it resembles malicious URLs", |reason| &reason.text);
            // Squid puts the message in its error page.
            let reason = crate::output::printable(reason).replace(['<', '>', '&', '"', '\''], "");
            format!("OK message={} log=gannet:{:.4}", token(&reason), row.score.unwrap_or_default())
        }
    }
}

fn answers(scanner: &Scanner, questions: &[Question]) -> Result<String> {
    let urls: Vec<&str> =
        questions.iter().map(|question| question.url.as_deref().unwrap_or_default()).collect();
    let mut answers = String::new();
    for (Question { channel, url }, mut row) in questions.iter().zip(scanner.urls(&urls)?) {
        row.error = url.as_ref().err().map(|&cause| cause.into()).or(row.error);
        answers.extend(channel.iter().flat_map(|channel| [channel, " "]));
        answers.extend([&answer(&row), "\n"]);
    }
    Ok(answers)
}

impl Squid {
    pub fn run(self) -> Result<()> {
        let live = Live::start(self.models)?;
        live.current().scan(false, |scanner| answers(scanner, &[]))?;
        let (mut input, mut line) = (BufReader::with_capacity(1 << 16, std::io::stdin()), Vec::new());
        loop {
            // All the lines that have arrived are one batch, which the threads share.
            let mut questions = Vec::new();
            while questions.is_empty() || input.buffer().contains(&b'\n') {
                line.clear();
                if (&mut input).take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                    return Ok(());
                }
                if line.len() > LONGEST_LINE && !line.ends_with(b"\n") {
                    input.skip_until(b'\n')?;
                }
                questions.push(Question::read(&line));
            }
            let answers = live.current().scan(false, |scanner| answers(scanner, &questions))?;
            std::io::stdout().write_all(answers.as_bytes())?;
        }
    }
}
