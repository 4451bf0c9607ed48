-- Asks `gannet serve` about the links of each message, in one request.
-- Append this to /etc/rspamd/rspamd.local.lua.

local http = require "rspamd_http"
local ucl = require "ucl"

local gannet = { url = "http://127.0.0.1:8470/v1/scan", token = nil, most_links = 1000 }

local id = rspamd_config:register_symbol({
  name = "GANNET_MALICIOUS",
  score = 6.0,
  group = "gannet",
  description = "gannet finds a link malicious",
  callback = function(task)
    local urls = {}
    for _, url in ipairs(task:get_urls({ "http", "https" }) or {}) do
      if #urls < gannet.most_links then table.insert(urls, tostring(url)) end
    end
    if #urls == 0 then return end
    http.request({
      task = task,
      url = gannet.url,
      timeout = 2.0,
      mime_type = "application/json",
      headers = { Authorization = gannet.token and ("Bearer " .. gannet.token) },
      body = ucl.to_format({ urls = urls }, "json-compact"),
      callback = function(failure, status, body)
        local parser = ucl.parser()
        if failure or status ~= 200 or not parser:parse_string(body) then
          task:insert_result("GANNET_FAILED", 1.0, tostring(failure or status))
          return
        end
        local hosts = {}
        for _, row in ipairs(parser:get_object().results) do
          if row.verdict == "malicious" then table.insert(hosts, row.judged or row.host) end
        end
        if #hosts > 0 then task:insert_result("GANNET_MALICIOUS", 1.0, hosts) end
      end,
    })
  end,
})

rspamd_config:register_symbol({ name = "GANNET_FAILED", type = "virtual", parent = id, score = 0.0, group = "gannet" })
