import sys

from connect import connect
from jobs import Jobs

client = connect(Jobs)
for url in sys.argv[4:]:
    print(client.fetch(url))
