import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Rejects topic configs as a managed service does, for topics whose name starts with "managed-". */
public class RestrictivePolicy implements CreateTopicPolicy {
    private static final Set<String> READ_ONLY_CONFIGS = Set.of("segment.bytes", "segment.ms");
    private static final long MAX_MESSAGE_BYTES = 8 << 20;

    @Override
    public void validate(RequestMetadata request) {
        if (!request.topic().startsWith("managed-")) {
            return;
        }
        request.configs().forEach((name, value) -> {
            if (READ_ONLY_CONFIGS.contains(name) || name.equals("max.message.bytes") && Long.parseLong(value) > MAX_MESSAGE_BYTES) {
                throw new PolicyViolationException("this service does not allow " + name + "=" + value);
            }
        });
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
