package redis

import "github.com/redis/go-redis/v9"

// group is the stream's one consumer group.
const group = "pipectl"

// newScript gives a script the names of the keys. Its one key is their prefix.
//
// Redis checks a script against maxmemory by its first write. Those that finish
// work begin with one that needs no memory, so that a full Redis still drains.
func newScript(body string) *redis.Script {
	return redis.NewScript(`
local prefix, group = KEYS[1], '` + group + `'
local stream = prefix .. 'queue'
local function job(id) return prefix .. 'job:' .. id end
local function idempotency(hash) return prefix .. 'key:' .. hash end
local function lease(instance) return prefix .. 'alive:' .. instance end

local found = {}
local function appendResponse(...)
	for _, item in ipairs({...}) do table.insert(found, item) end
end

local function enqueue(id, status, size)
	local entryID = redis.call('XADD', stream, '*', 'id', id, 'size', size)
	redis.call('HSET', job(id), 'status', status, 'place', entryID)
end

local function holder(entryID)
	local pending = redis.pcall('XPENDING', stream, group, entryID, entryID, 1)
	return pending[1] and pending[1][2]
end

local function holds(key, id)
	return key ~= '' and redis.call('GETRANGE', idempotency(key), 0, #id - 1) == id
end
` + body)
}

// addScript returns "full", or an id followed by the fingerprint of its request.
var addScript = newScript(`
local id, status, request, key, fingerprint, limit = unpack(ARGV)
local earlier = key ~= '' and redis.call('GET', idempotency(key))
if earlier then return earlier end
if redis.call('EXISTS', job(id)) == 0 then
	if redis.call('XLEN', stream) >= tonumber(limit) then return 'full' end
	enqueue(id, status, #request)
	redis.call('HSET', job(id), 'request', request)
	if key ~= '' then redis.call('SET', idempotency(key), id .. fingerprint) end
end
return id .. fingerprint
`)

// statusScript returns three items for each job: its id, its status and the
// live instance that holds it, or "".
var statusScript = newScript(`
for _, id in ipairs(ARGV) do
	local status, entryID = unpack(redis.call('HMGET', job(id), 'status', 'place'))
	if status then
		local instance = entryID and holder(entryID)
		local alive = instance and redis.call('EXISTS', lease(instance)) == 1
		appendResponse(id, status, alive and instance or '')
	end
end
return found
`)

// renewScript renews an instance's lease. It also sets up a Redis that is
// new, or has lost everything.
var renewScript = newScript(`
local instance, duration, version = unpack(ARGV)
redis.call('DEL', lease(instance)) -- a first write that needs no memory
redis.call('SET', lease(instance), '', 'PX', duration)
redis.call('SETNX', prefix .. 'version', version)
local created = redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
if created.err and not created.err:find('BUSYGROUP') then return created end
return true
`)

// takeOverScript gives an instance some jobs of one whose lease has ended. It
// returns three items for each: its entryID, id and size.
var takeOverScript = newScript(`
local instance, count = unpack(ARGV)
for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
	local other = consumer[2]
	if other ~= instance and redis.call('EXISTS', lease(other)) == 0 then
		local pending = redis.call('XPENDING', stream, group, '-', '+', count, other)
		if #pending == 0 then redis.call('XGROUP', 'DELCONSUMER', stream, group, other) end
		for _, held in ipairs(pending) do
			local entry = redis.call('XCLAIM', stream, group, instance, 0, held[1])[1]
			if entry then appendResponse(entry[1], entry[2][2], entry[2][4]) end
		end
		if #found > 0 then break end
	end
end
return found
`)

// settleScript takes five items for each job; finalStatus is "done", "kept" for another
// try, or "failed". If two instances have run a job, a failure counts only from
// the one that holds it now.
var settleScript = newScript(`
local instance, keep = ARGV[1], ARGV[2]
for i = 3, #ARGV, 5 do
	local id, entryID, status, key, finalStatus = unpack(ARGV, i, i + 4)
	if (finalStatus == 'done' or holder(entryID) == instance) and redis.call('XACK', stream, group, entryID) == 1 then
		redis.call('XDEL', stream, entryID)
		redis.call('HDEL', job(id), 'place')
		redis.call('HSET', job(id), 'status', status)
		if finalStatus ~= 'kept' then
			redis.call('HDEL', job(id), 'request')
			redis.call('PEXPIRE', job(id), keep)
			if holds(key, id) then redis.call('PEXPIRE', idempotency(key), keep) end
		end
	end
end
return true
`)

// retryScript returns whether the job had failed.
var retryScript = newScript(`
local id, status = unpack(ARGV)
local size = redis.call('HSTRLEN', job(id), 'request')
if size == 0 or redis.call('HEXISTS', job(id), 'place') == 1 then return 0 end
enqueue(id, status, size)
return 1
`)

// removeScript returns whether the job was finished.
var removeScript = newScript(`
local id, key = unpack(ARGV)
if redis.call('HEXISTS', job(id), 'place') == 1 then return 0 end
redis.call('DEL', job(id))
if holds(key, id) then redis.call('DEL', idempotency(key)) end
return 1
`)
