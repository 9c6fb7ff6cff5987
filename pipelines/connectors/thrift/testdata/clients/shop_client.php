<?php
require __DIR__ . '/connect.php';

$client = connect(Shop\StoreClient::class);
$order = new Shop\Order([
    'id' => 9007199254740993, 'note' => 'né "x"', 'photo' => "\x00\xff", 'size' => Size::LARGE, 'weights' => [0.5, INF],
    'shelves' => [-4 => true], 'gifts' => [7 => 'tea'], 'payment' => new Shop\Payment(['card' => -1]), 'paid' => true,
]);
$receipt = $client->place($order);
$receipt->order == $order or throw new Exception(var_export($receipt, true));
echo $receipt->job, "\n";

foreach (['secret', 'count'] as $method) {
    try {
        $client->$method();
    } catch (Thrift\Exception\TApplicationException $e) {
        echo $e->getCode(), ' ', $e->getMessage(), "\n";
    }
}

$client->hint('one way');
$client->clear();
$client->ping() === true or throw new Exception('ping is not true');
echo $client->cancel(5), "\n";
