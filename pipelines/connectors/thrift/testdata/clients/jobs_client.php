<?php
require __DIR__ . '/connect.php';

$client = connect(JobsClient::class);
foreach (array_slice($argv, 4) as $url) {
    echo $client->fetch($url), "\n";
}
