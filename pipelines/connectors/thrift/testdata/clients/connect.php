<?php
// Opens a generated client from the arguments PORT PROTOCOL TRANSPORT.

// Debian keeps Thrift's classes directly in /usr/lib/php. The generated ones are on the include path.
spl_autoload_register(function ($class) {
    require preg_replace('#^Thrift/#', '/usr/lib/php/', strtr($class, '\\', '/')) . '.php';
});

function connect($client)
{
    [, $port, $protocol, $transport] = $GLOBALS['argv'];
    $protocol = 'Thrift\Protocol\T' . ucfirst($protocol) . 'Protocol';
    $transport = 'Thrift\Transport\T' . ucfirst($transport) . 'Transport';
    $socket = new Thrift\Transport\TSocket('127.0.0.1', (int) $port);
    $socket->setRecvTimeout(90000);
    $socket->setSendTimeout(90000);
    $stream = new $transport($socket);
    $stream->open();
    return new $client(new $protocol($stream));
}
